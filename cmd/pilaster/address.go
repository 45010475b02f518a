package main

import (
	"errors"
	"fmt"
	"net"
	"syscall"
)

// address is the value of --listen or --http.
type address string

// UnmarshalText refuses what lacks a port. An empty address would mean any port, on every interface.
func (a *address) UnmarshalText(text []byte) error {
	_, port, err := net.SplitHostPort(string(text))
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil || port == "" {
		return fmt.Errorf("must be a host and a port, such as 127.0.0.1:5439, and is %q", text)
	}
	*a = address(text)
	return nil
}

func (a address) listen(flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", string(a))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another address with %s", a, flag)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

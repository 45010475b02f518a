package localpg

import (
	"net"
	"strings"
)

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (int, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// OnFreePort sets a port and calls start. It tries again if another program takes the port in between.
func OnFreePort(port *int, start func() error) (err error) {
	for range 5 {
		if *port, err = FreePort(); err != nil {
			return err
		}
		if err = start(); err == nil || !strings.Contains(err.Error(), "Address already in use") {
			break
		}
	}
	return err
}

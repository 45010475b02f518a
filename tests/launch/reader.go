package launch

// Serve starts a reader of a store with its cache in dir, on ports that the system chooses. Its URL will name the given
// database. The variables override those of the environment.
func Serve(binary, store, database, dir string, variables []string, flags ...string) (*Replica, error) {
	args := append([]string{"serve", store, "--data", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)
	program, err := startWith(variables, binary, args...)
	return &Replica{Program: program, database: database}, err
}

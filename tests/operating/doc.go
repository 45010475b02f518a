// Package operating tests what an operator meets: the status page, the metrics, the command line, the compose files and the archives.
package operating

// Package mysql tests the real binary against real MySQL and MariaDB servers, beyond what every source must do.
package mysql

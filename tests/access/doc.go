// Package access tests logins and permissions, against what a real Postgres allows.
package access

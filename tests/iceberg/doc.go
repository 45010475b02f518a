// Package iceberg tests the Iceberg tables and the Parquet files that the real binary writes.
// The tag spark adds Apache Spark and pyiceberg as their readers.
package iceberg

// Package localspark runs Apache Spark with the Iceberg runtime, as a master and two workers on the loopback address,
// and pyiceberg beside it. It needs Java 17, Maven and Python 3.11 or later, with which it downloads them once.
package localspark

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pilaster/internal/localpg"
	"pilaster/internal/process"
	"pilaster/tests/harness"
)

const (
	spark, sparkLine = "4.1.4", "4.1_2.13"
	iceberg          = "1.12.0"
	workers          = 2
)

//go:embed reader.py
var script string

// Cluster is a Spark cluster and a session on it, which end with the test.
type Cluster struct {
	dir       string
	env       []string
	questions *json.Encoder
	answers   *json.Decoder
}

// Answer is a result. Rows are in the text that Postgres takes for each value, with a zero byte for NULL.
type Answer struct {
	Rows  [][]string
	Error string
}

// Catalog returns the settings that give Spark an Iceberg catalog with the given properties.
func Catalog(name string, properties map[string]string) map[string]string {
	settings := map[string]string{"spark.sql.catalog." + name: "org.apache.iceberg.spark.SparkCatalog", "spark.sql.catalog." + name + ".cache-enabled": "false"}
	for key, value := range properties {
		settings["spark.sql.catalog."+name+"."+key] = value
	}
	return settings
}

// Start returns once both workers have an executor of the session.
func Start(t testing.TB, catalogs ...map[string]string) *Cluster {
	t.Helper()
	tag, err := exec.Command("python3", "-c", "import sys; print(sys.implementation.cache_tag)").Output()
	harness.Check(t, err)
	pyspark := pip(t, "pyspark", "pyspark=="+spark)
	pyiceberg := pip(t, "pyiceberg-"+strings.TrimSpace(string(tag)), "pyiceberg==0.12.0", "pyarrow==26.0.1")
	jars := jar(t, "iceberg-spark", "iceberg-spark-runtime-"+sparkLine) + ":" + jar(t, "iceberg-aws", "iceberg-aws-bundle")

	const quickJVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.net.preferIPv4Stack=true"
	c := &Cluster{dir: t.TempDir()}
	c.env = append(os.Environ(), "SPARK_HOME="+filepath.Join(pyspark, "pyspark"), "PYTHONPATH="+pyspark+":"+pyiceberg, "SPARK_LOCAL_IP=127.0.0.1",
		"SPARK_LOCAL_HOSTNAME=127.0.0.1", "SPARK_LOCAL_DIRS="+c.dir, "SPARK_DAEMON_JAVA_OPTS=-Dspark.master.rest.enabled=false "+quickJVM, "AWS_EC2_METADATA_DISABLED=true")
	port, err := localpg.FreePort()
	harness.Check(t, err)
	master, launcher := "spark://127.0.0.1:"+strconv.Itoa(port), filepath.Join(pyspark, "pyspark", "bin", "spark-class")
	c.run(t, "master", exec.Command(launcher, "org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", strconv.Itoa(port), "--webui-port", "0"))
	for i := range workers {
		name := fmt.Sprint("worker", i)
		c.run(t, name, exec.Command(launcher, "org.apache.spark.deploy.worker.Worker", "--host", "127.0.0.1", "--webui-port", "0",
			"--cores", "1", "--memory", "1g", "--work-dir", filepath.Join(c.dir, name), master))
	}

	settings := map[string]string{
		"spark.master": master, "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false",
		"spark.driver.extraClassPath": jars, "spark.executor.extraClassPath": jars, "spark.driver.extraJavaOptions": quickJVM, "spark.executor.extraJavaOptions": quickJVM,
		"spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions", "spark.sql.session.timeZone": "UTC",
		"spark.sql.shuffle.partitions": strconv.Itoa(workers), "spark.ui.showConsoleProgress": "false",
		"spark.cores.max": strconv.Itoa(workers), "spark.scheduler.minRegisteredResourcesRatio": "1", "spark.scheduler.maxRegisteredResourcesWaitingTime": "5min",
	}
	for _, catalog := range catalogs {
		maps.Copy(settings, catalog)
	}
	driver := exec.Command("python3", "-c", script)
	questions, err := driver.StdinPipe()
	harness.Check(t, err)
	answers, err := driver.StdoutPipe()
	harness.Check(t, err)
	c.run(t, "driver", driver)
	c.questions, c.answers = json.NewEncoder(questions), json.NewDecoder(bufio.NewReader(answers))
	if executors := c.ask(t, "start", settings).Rows; len(executors) != workers {
		t.Fatalf("the executors are %v", executors)
	}
	return c
}

func pip(t testing.TB, name string, packages ...string) string {
	return harness.Install(t, name, append([]string{"python3", "-m", "pip", "install", "--quiet", "--no-compile", "--target=."}, packages...)...)
}

func jar(t testing.TB, name, artifact string) string {
	dir := harness.Install(t, name, "mvn", "--batch-mode", "--quiet", "dependency:copy", "-Dartifact=org.apache.iceberg:"+artifact+":"+iceberg, "-DoutputDirectory=.")
	return filepath.Join(dir, artifact+"-"+iceberg+".jar")
}

func (c *Cluster) run(t testing.TB, name string, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	harness.Check(t, err)
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, c.env, log
	child, err := process.Start(cmd, syscall.SIGTERM)
	harness.Check(t, err)
	t.Cleanup(func() {
		_ = child.Stop(syscall.SIGTERM) // Java's status tells of the signal
		if printed, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Spark's %s printed:\n%s", name, printed[max(len(printed)-1500, 0):])
		}
	})
}

func (c *Cluster) ask(t testing.TB, verb string, arguments ...any) (answer Answer) {
	t.Helper()
	harness.Check(t, c.questions.Encode(append([]any{verb}, arguments...)))
	if harness.Check(t, c.answers.Decode(&answer)); answer.Error != "" {
		t.Fatalf("%s %.500v: %.4000s", verb, arguments, answer.Error)
	}
	return answer
}

// SQL runs a statement on Spark.
func (c *Cluster) SQL(t testing.TB, sql string) [][]string {
	t.Helper()
	return c.ask(t, "sql", sql).Rows
}

// Scan has pyiceberg read the rows of a table that pass a filter, as of a tag or a branch. Without a
// catalog's properties, the table is the URL of its folder.
func (c *Cluster) Scan(t testing.TB, catalog map[string]string, table, ref, filter string) [][]string {
	t.Helper()
	return c.ask(t, "scan", catalog, table, ref, filter).Rows
}

// Parquet has pyarrow read a file.
func (c *Cluster) Parquet(t testing.TB, path string) [][]string {
	t.Helper()
	return c.ask(t, "parquet", path).Rows
}

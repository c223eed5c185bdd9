package pgtest_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

func openConnection(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url+"&default_query_exec_mode=exec")
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func queryString(t *testing.T, conn *pgx.Conn, sql string) (value string) {
	t.Helper()
	testutil.RequireNoError(t, conn.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func createTable(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	testutil.RequireValue(conn.Exec(t.Context(), `CREATE TABLE notes AS SELECT 'committed' AS note`))(t)
}

func TestCreateDatabase_CalledTwice_ReturnsSeparateDatabases(t *testing.T) {
	createTable(t, openConnection(t, pgtest.CreateDatabase(t)))
	createTable(t, openConnection(t, pgtest.CreateDatabase(t)))
}

func TestStartServer_AfterFaults_KeepsCommittedRows(t *testing.T) {
	server := pgtest.StartServer(t)
	url := server.CreateDatabase(t)
	conn := openConnection(t, url)
	if actual := queryString(t, conn, "SHOW fsync"); actual != "on" {
		t.Errorf("fsync=%s, expected on", actual)
	}
	createTable(t, conn)

	server.TerminateConnections(t)
	if conn.Ping(t.Context()) == nil {
		t.Error("Ping succeeded after TerminateConnections, expected an error")
	}
	conn = openConnection(t, url)
	server.StopServer(t)
	if conn.Ping(t.Context()) == nil {
		t.Error("Ping succeeded after StopServer, expected an error")
	}
	server.RestartServer(t)
	server.RestartServer(t)
	if actual := queryString(t, openConnection(t, url), "SELECT note FROM notes"); actual != "committed" {
		t.Errorf("note=%q, expected \"committed\"", actual)
	}
}

func TestStartPgBouncer_AfterTransaction_ResetsSessionState(t *testing.T) {
	conn := openConnection(t, pgtest.StartPgBouncer(t, pgtest.CreateDatabase(t)))
	queryString(t, conn, "SELECT set_config('work_mem', '77MB', false)")
	if queryString(t, conn, "SHOW work_mem") == "77MB" {
		t.Error("work_mem=77MB in a later transaction, expected the default")
	}
}

// newChildCommand returns a command that runs the calling test in a child process.
func newChildCommand(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), "PGTEST_CHILD=1"), env...)
	return cmd
}

func TestSharedServer_TestProcessKilled_StopsAndRemovesDirectory(t *testing.T) {
	url := pgtest.CreateDatabase(t)
	if os.Getenv("PGTEST_CHILD") != "" {
		fmt.Println(url)
		time.Sleep(time.Minute) // until it is killed
		return
	}
	cmd := newChildCommand(t)
	output, err := cmd.StdoutPipe()
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, cmd.Start())
	conn := openConnection(t, readDatabaseURL(t, output))
	directory := queryString(t, conn, "SHOW data_directory")
	testutil.RequireNoError(t, cmd.Process.Kill())
	_ = cmd.Wait()

	if _, err := conn.Exec(t.Context(), "SELECT pg_sleep(20)"); err == nil {
		t.Error("the server was still running 20s after its test process was killed")
	}
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(directory); os.IsNotExist(err) {
			return
		}
	}
	t.Errorf("data directory %s still exists after 20s", directory)
}

func readDatabaseURL(t *testing.T, output io.Reader) string {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "postgres://") {
			return lines.Text()
		}
	}
	t.Fatal("the child process printed no database URL")
	return ""
}

func TestRequireProgram_MissingProgram_SkipsExceptInCI(t *testing.T) {
	if os.Getenv("PGTEST_CHILD") != "" {
		pgtest.RequireProgram(t, "no-such-program")
		return
	}
	for ci, expectedResult := range map[string]string{"": "--- SKIP", "true": "--- FAIL"} {
		output, _ := newChildCommand(t, "CI="+ci).Output()
		if !strings.Contains(string(output), expectedResult) || !strings.Contains(string(output), "no-such-program is not on PATH") {
			t.Errorf("with CI=%q, expected %s and the reason, actual output:\n%s", ci, expectedResult, output)
		}
	}
}

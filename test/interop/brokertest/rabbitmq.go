package brokertest

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/broker/amqpclient"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/daemontest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// debianRabbitMQScript is the script that Debian's rabbitmq-server wraps in order to switch to the service's user.
const debianRabbitMQScript = "/usr/lib/rabbitmq/bin/rabbitmq-server"

const rabbitMQTLSConfig = `listeners.ssl.1 = %s
ssl_options.cacertfile = %[2]s/ca.pem
ssl_options.certfile = %[2]s/certificate.pem
ssl_options.keyfile = %[2]s/key.pem
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = true
`

// RabbitMQ is a rabbitmq-server process. It takes seconds to start, so tests should share one.
type RabbitMQ struct {
	*process
	URL, Address string
	// TLSURL is a second listener, if Options has a CA.
	TLSURL string

	options  Options
	consumed map[string][]Message
}

// StartRabbitMQ starts a server. Without a Username, its account is guest.
func StartRabbitMQ(t testing.TB, options Options) *RabbitMQ {
	t.Helper()
	script, err := exec.LookPath(debianRabbitMQScript)
	if err != nil {
		script = pgtest.RequireProgram(t, "rabbitmq-server")
	}
	portMapperPort := startPortMapper(t)
	r := &RabbitMQ{process: newProcess(t, "Server startup complete"), options: options, consumed: map[string][]Message{}}
	if options.CA != nil {
		r.writeTLSFiles(t, options.CA)
	}
	testutil.RequireNoError(t, r.workspace.WriteFile("enabled_plugins", "[].\n"))
	r.Address = r.startOnFreePort(t, func(port int) []string {
		r.writeConfig(t, port)
		r.workspace.Env = buildRabbitMQEnv(r.workspace.Directory, portMapperPort)
		return []string{script}
	})
	r.URL = "amqp://" + r.Address
	return r
}

// startPortMapper starts a private epmd. Erlang would otherwise start one that listens on every interface and never exits.
func startPortMapper(t testing.TB) (port string) {
	t.Helper()
	program := pgtest.RequireProgram(t, "epmd")
	newProcess(t, "entering the main select() loop").startOnFreePort(t, func(candidate int) []string {
		port = strconv.Itoa(candidate)
		return []string{program, "-d", "-d", "-address", "127.0.0.1", "-port", port}
	})
	return port
}

func (r *RabbitMQ) writeConfig(t testing.TB, port int) {
	config := fmt.Sprintf("listeners.tcp.1 = %s\ndefault_user = %s\ndefault_pass = %s\n",
		formatLoopbackAddress(port), cmp.Or(r.options.Username, "guest"), cmp.Or(r.options.Password, "guest"))
	if r.options.CA != nil {
		tlsAddress := formatLoopbackAddress(daemontest.PickPort())
		r.TLSURL = "amqps://" + tlsAddress
		config += fmt.Sprintf(rabbitMQTLSConfig, tlsAddress, r.workspace.Directory)
	}
	testutil.RequireNoError(t, r.workspace.WriteFile("rabbitmq.conf", config))
}

func buildRabbitMQEnv(directory, portMapperPort string) []string {
	return []string{
		"HOME=" + directory,
		"LC_ALL=C.UTF-8",
		"RUNNING_UNDER_SYSTEMD=true", // makes the script exec the VM, so that signals reach it
		"ERL_EPMD_PORT=" + portMapperPort,
		// One scheduler without busy waiting uses the least CPU.
		"ERL_FLAGS=+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_NODENAME=test@localhost",
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(daemontest.PickPort()),
		"RABBITMQ_LOGS=-",
		"RABBITMQ_LOG_BASE=" + directory,
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(directory, "data"),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(directory, "rabbitmq.conf"),
		"RABBITMQ_CONF_ENV_FILE=" + filepath.Join(directory, "absent.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(directory, "enabled_plugins"),
	}
}

// OpenChannel returns an AMQP channel on a new connection, which is closed when the test ends.
func (r *RabbitMQ) OpenChannel(t testing.TB) *amqp.Channel {
	t.Helper()
	connection := testutil.RequireValue(amqpclient.OpenConnection(t.Context(), amqpclient.Config{
		Hosts: []string{r.Address}, Dialer: broker.DirectDialer{}, Username: r.options.Username, Password: r.options.Password,
	}))(t)
	t.Cleanup(func() { connection.Close() })
	return testutil.RequireValue(connection.Channel())(t)
}

// CreateChannel creates a durable queue.
func (r *RabbitMQ) CreateChannel(t testing.TB) string {
	t.Helper()
	return testutil.RequireValue(r.OpenChannel(t).QueueDeclare(generateChannelName(), true, false, false, false, nil))(t).Name
}

// ReadMessages implements Server.
func (r *RabbitMQ) ReadMessages(t testing.TB, queue string) []Message {
	t.Helper()
	channel := r.OpenChannel(t)
	for {
		delivery, isFound, err := channel.Get(queue, true)
		testutil.RequireNoError(t, err)
		if !isFound {
			return r.consumed[queue]
		}
		message := Message{Key: delivery.RoutingKey, Headers: map[string]string{"content-type": delivery.ContentType}, Body: delivery.Body}
		for name, value := range delivery.Headers {
			message.Headers[strings.ToLower(name)] = fmt.Sprint(value)
		}
		r.consumed[queue] = append(r.consumed[queue], message)
	}
}

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	chartDirectory = "../../packaging/helm/tidings"
	postgresValues = "--values=testdata/helm/postgres.yaml"
)

// A manifest has the fields of a Kubernetes resource that the tests read.
type manifest struct {
	Kind string
	Data map[string]string
	Spec struct {
		Replicas            int
		PodManagementPolicy string `yaml:"podManagementPolicy"`
		Template            struct{ Spec podSpec }
	}
}

type podSpec struct {
	GracePeriodSeconds int `yaml:"terminationGracePeriodSeconds"`
	Containers         []struct {
		Args      []string
		Env       []struct{ Name, Value string }
		Startup   probe `yaml:"startupProbe"`
		Liveness  probe `yaml:"livenessProbe"`
		Readiness probe `yaml:"readinessProbe"`
		Ports     []struct {
			Number int `yaml:"containerPort"`
		}
		Mounts []struct {
			Path string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
	}
	Volumes []struct {
		Projected struct {
			Sources []struct {
				Secret struct {
					Name  string
					Items []struct{ Key, Path string }
				}
			}
		}
	}
}

type probe struct {
	Request struct{ Path string } `yaml:"httpGet"`
}

func runHelm(t *testing.T, command string, arguments ...string) ([]byte, error) {
	helm := exec.Command(pgtest.RequireProgram(t, "helm"), append([]string{command, chartDirectory}, arguments...)...)
	helm.Env = []string{"HOME=" + t.TempDir()} // no kubeconfig, so that no cluster is contacted
	output, err := helm.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %s: %w\n%s", command, err, output)
	}
	return output, err
}

// renderChart lints the chart, checks which resources it has, and returns them by kind.
func renderChart(t *testing.T, expectedKinds string, arguments ...string) map[string]manifest {
	testutil.RequireValue(runHelm(t, "lint", append(arguments, "--strict")...))(t)
	decoder := yaml.NewDecoder(bytes.NewReader(testutil.RequireValue(runHelm(t, "template", arguments...))(t)))
	manifests := map[string]manifest{}
	var kinds []string
	for {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			testutil.AssertEqual(t, "kinds", strings.Join(kinds, " "), expectedKinds)
			return manifests
		}
		testutil.RequireNoError(t, err)
		manifests[m.Kind], kinds = m, append(kinds, m.Kind)
	}
}

// startPod runs the binary as the pod's container would, and sends its probes. The files are below a temporary root,
// and flags replace the two settings that belong to the container: its address and its data directory.
func startPod(t *testing.T, pod podSpec, configMap manifest, secrets map[string]string) *binarytest.Server {
	container, root := pod.Containers[0], t.TempDir()
	writeFile := func(name, content string) {
		path := filepath.Join(root, container.Mounts[0].Path, name)
		testutil.RequireNoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o400)))
	}
	for name, content := range configMap.Data {
		writeFile(name, content)
	}
	for _, source := range pod.Volumes[0].Projected.Sources {
		for _, item := range source.Secret.Items {
			writeFile(item.Path, secrets[source.Secret.Name+"/"+item.Key])
		}
	}
	var config struct{ Listen, Data, Drain string }
	testutil.RequireNoError(t, yaml.Unmarshal([]byte(configMap.Data["tidings.yaml"]), &config))
	testutil.AssertEqual(t, "listen", config.Listen, fmt.Sprint(":", container.Ports[0].Number))
	testutil.AssertEqual(t, "drain and grace period", fmt.Sprint(config.Drain, " ", pod.GracePeriodSeconds), "20s 50")
	testutil.AssertEqual(t, "arguments", fmt.Sprint(container.Args), "[serve]")
	if len(container.Mounts) > 1 {
		testutil.AssertEqual(t, "data", config.Data, container.Mounts[1].Path)
	}

	s := binarytest.NewServer(t)
	s.Env = nil
	for _, variable := range container.Env {
		if filepath.IsAbs(variable.Value) {
			variable.Value = filepath.Join(root, variable.Value)
		}
		s.Env = append(s.Env, variable.Name+"="+variable.Value)
	}
	s.StartProcess()
	for _, p := range []probe{container.Startup, container.Liveness, container.Readiness} {
		testutil.WaitUntil(t, "the probe "+p.Request.Path+" succeeds", func() bool {
			response, err := s.Client.HTTP.Get(s.URL + p.Request.Path)
			testutil.RequireNoError(t, err)
			defer response.Body.Close()
			return response.StatusCode == http.StatusOK && string(testutil.RequireValue(io.ReadAll(response.Body))(t)) == "ok\n"
		})
	}
	return s
}

func TestHelmChart_DefaultValues_StartOneSQLiteNode(t *testing.T) {
	t.Parallel()
	manifests := renderChart(t, "ConfigMap Service StatefulSet")
	testutil.AssertEqual(t, "podManagementPolicy", manifests["StatefulSet"].Spec.PodManagementPolicy, "Parallel")
	s := startPod(t, manifests["StatefulSet"].Spec.Template.Spec, manifests["ConfigMap"], nil)
	if log := s.GetLog(); !strings.Contains(log, `"msg":"listening"`) {
		t.Errorf("expected the JSON log format in:\n%s", log)
	}
	s.StopGracefully()
}

func TestHelmChart_PostgresValues_StartNodesThatShareTheDatabase(t *testing.T) {
	t.Parallel()
	manifests := renderChart(t, "PodDisruptionBudget ConfigMap Service Deployment Ingress ServiceMonitor", postgresValues)
	secrets := map[string]string{"postgres/uri": pgtest.CreateDatabase(t), "tidings/admin": servertest.AdminKey + "\n", "tidings/master": servertest.MasterKey}
	deployment := manifests["Deployment"].Spec
	testutil.AssertEqual(t, "replicas", deployment.Replicas, 3)
	first, second := startPod(t, deployment.Template.Spec, manifests["ConfigMap"], secrets), startPod(t, deployment.Template.Spec, manifests["ConfigMap"], secrets)

	servertest.PublishEvent(t, first.Client.For("acme"), tidings.Event{Data: []byte(`{"a":"` + strings.Repeat("x", 1<<20) + `"}`)})
	first.StopGracefully()
	testutil.AssertEqual(t, "profile", testutil.RequireValue(second.Client.Tenant(t.Context(), "acme"))(t).Profile, "shop")
	if link := testutil.RequireValue(second.Client.For("acme").CreatePortalLink(t.Context()))(t).URL; !strings.HasPrefix(link, "https://webhooks.example.com/") {
		t.Errorf("link=%s, expected the host of the Ingress", link)
	}
	second.StopGracefully()
}

func TestHelmChart_InvalidValues_AreRejected(t *testing.T) {
	t.Parallel()
	for value, expected := range map[string]string{
		"replicaCount=2":           "database=sqlite allows one node",
		"database=postgres":        "needs secrets.database",
		"config.database=postgres": "set database=postgres",
		"config.drain=1m":          "use shutdown.drainSeconds",
		"secrets.admin-key.name=a": "missing property 'key'",
		"replicas=2":               "'replicas' not allowed",
	} {
		if _, err := runHelm(t, "template", "--set", value); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("--set %s: err=%v, expected %q", value, err, expected)
		}
	}
}

package interop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func assertProblemField(t *testing.T, err error, expectedField string) {
	t.Helper()
	if problem, ok := errors.AsType[*tidings.Problem](err); !ok || problem.Field != expectedField {
		t.Errorf("err=%v, expected a problem with the field %s", err, expectedField)
	}
}

func TestBrokerDestination_TenantChangesConfig_MergesAndProtectsSecrets(t *testing.T) {
	target := startBrokerTarget(t, tidings.Kafka, false)
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		d := target.createDestination(t, s.Client, tidings.DestinationChange{})
		testutil.AssertEqual(t, "config", fmt.Sprint(d.Config), "map[password:******** saslMechanism:scram-sha-512 topic:"+d.channel+" username:tidings]")
		_, err := s.Client.For("default").CreateDestination(t.Context(), tidings.NewDestination{Kind: tidings.Kafka, URL: &d.URL, Config: &d.Config})
		assertProblemField(t, err, "kind")
		_, err = s.Client.For("default").CreateDestination(t.Context(), tidings.NewDestination{URL: new(s.URL), Config: &map[string]string{"topic": "a"}})
		assertProblemField(t, err, "config.topic")

		d.client = s.NewClientWithKey(testutil.RequireValue(d.client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleTenant}))(t).Key)
		d.changeSettings(tidings.DestinationChange{Config: &d.Config})
		d.channel = target.CreateChannel(t)
		d.changeSettings(tidings.DestinationChange{Config: &map[string]string{"topic": d.channel}, State: new(tidings.Paused)})
		servertest.PublishEvent(t, s.Client.For(d.Tenant), tidings.Event{OrderingKey: "stored key"})
		d.changeSettings(tidings.DestinationChange{State: new(tidings.Active)})
		testutil.AssertEqual(t, "key", d.readMessages()[0].Key, "stored key")

		otherURL := d.URL + ",localhost:" + d.URL[strings.LastIndex(d.URL, ":")+1:]
		for _, config := range []*map[string]string{nil, &d.Config, {"topic": "other"}} {
			_, err = d.client.ChangeDestination(t.Context(), d.ID, tidings.DestinationChange{URL: &otherURL, Config: config})
			assertProblemField(t, err, "config.password")
		}
		d.changeSettings(tidings.DestinationChange{URL: &otherURL, Config: &map[string]string{"password": "restated"}})
		d.changeSettings(tidings.DestinationChange{URL: &d.URL, Config: &map[string]string{"password": "", "username": "", "saslMechanism": ""}})
	})
}

func TestBrowser_BrokerDestination_IsManagedInConsoleAndCLI(t *testing.T) {
	b, server, target := newBrowser(t), binarytest.StartServer(t, "--allowed-kinds", "webhook,nats"), startBrokerTarget(t, tidings.NATS, false)
	subject := target.CreateChannel(t)
	url, _ := target.buildAddress(subject)
	checkPage := func(name string) {
		b.assertAccessible()
		if *screenshotDirectory != "" {
			testutil.RequireNoError(t, os.WriteFile(filepath.Join(*screenshotDirectory, name+".png"), runAction(b, chromedp.FullScreenshot(100)), 0o644))
		}
	}
	b.signIn(server.URL + "/new-destination?tenant=acme")
	b.openURL(server.URL + "/new-destination?tenant=acme")
	b.clickControl("NATS JetStream")
	b.waitForText("tls://host:4222")
	b.fillField("URL", url)
	b.fillField("User name", brokerUsername)
	b.fillField("Password", brokerPassword)
	b.clickAndWaitForNavigation("Add destination")
	b.waitForText("This is required for the kind nats")
	checkPage("broker-form")
	b.fillField("Subject", subject)
	b.clickAndWaitForNavigation("Add destination")
	b.waitForText("Destination added")

	client := server.Client.For("acme")
	d := &brokerDestination{Destination: testutil.CollectAll(t, client.Destinations(t.Context(), tidings.Paging{}))[0], t: t, client: client}
	b.openURL(server.URL + "/destinations/" + d.ID + "/edit?tenant=acme")
	b.clickAndWaitForNavigation("Save changes")
	b.waitForText(subject)
	checkPage("broker-destination")
	testutil.AssertEqual(t, "state after an unchanged form", d.sendTest().State, tidings.Succeeded)

	passwordPath := filepath.Join(t.TempDir(), "password")
	testutil.RequireNoError(t, os.WriteFile(passwordPath, []byte("another CANARY\r\n"), 0o600))
	command := binarytest.NewCommand(t, "destinations", "update", d.ID, "--tenant", "acme", "--config-subject", "other", "--config-password-file", passwordPath)
	command.Env = append(command.Env, "TIDINGS_URL="+server.URL, "TIDINGS_KEY="+servertest.AdminKey)
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "other") || strings.Contains(string(output), "CANARY") {
		t.Fatalf("err=%v, output=%s, expected the new subject and no password", err, output)
	}
	b.openURL(server.URL + "/deliveries/" + d.sendTest().ID + "?tenant=acme")
	b.waitForText("authorization violation")
	checkPage("broker-delivery")
}

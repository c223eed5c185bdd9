package management_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestListTenants_Search_MatchesNamesAndMetadataAsText(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, _ *tidings.Client) {
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "T_1", tidings.TenantChange{DisplayName: new("Müller GmbH"), Alias: new("mueller")}))(t)
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "tx1", tidings.TenantChange{Metadata: &map[string]string{"plan": "50% off!"}}))(t)
		updated := testutil.RequireValue(s.Client.SetTenant(t.Context(), "tx1", tidings.TenantChange{MaxDestinations: new(3)}))(t)
		testutil.AssertEqual(t, "metadata after another change", updated.Metadata["plan"], "50% off!")
		for text, expected := range map[string]string{"MÜLL": "T_1", "ueller": "T_1", "t_": "T_1", "%": "tx1", "off!": "tx1", "1": "T_1 tx1", "plan": ""} {
			var names []string
			for _, tenant := range testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{Search: text, Limit: 1})) {
				names = append(names, tenant.Name)
			}
			testutil.AssertEqual(t, "tenants that match "+text, strings.Join(names, " "), expected)
		}
	})
}

func TestAliases_InUse_AreRefusedUntilReleased(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		var conflictCount atomic.Int32
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				if describeProblem(s.Client.SetTenant(t.Context(), fmt.Sprint("t", i), tidings.TenantChange{Alias: new("shared")})) == "conflict alias" {
					conflictCount.Add(1)
				}
			})
		}
		group.Wait()
		testutil.AssertEqual(t, "conflicts among 8 concurrent tenants", conflictCount.Load(), 7)

		first, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Alias: new("main")})
		createDestination := func(id, alias string) string {
			return describeProblem(acme.CreateDestination(t.Context(), tidings.NewDestination{ID: id, URL: &receiver.URL, Alias: &alias}))
		}
		testutil.AssertEqual(t, "same alias", createDestination("", "main"), "conflict alias")
		testutil.AssertEqual(t, "id equal to an alias", createDestination("main", ""), "conflict id")
		testutil.AssertEqual(t, "alias equal to an id", createDestination("", first.ID), "conflict alias")
		testutil.AssertEqual(t, "tenant alias equal to a name", describeProblem(s.Client.SetTenant(t.Context(), "b", tidings.TenantChange{Alias: new("acme")})), "conflict alias")
		testutil.RequireNoError(t, acme.DeleteDestination(t.Context(), first.ID))
		testutil.AssertEqual(t, "alias of a deleted destination", createDestination("", "main"), "")
	})
}

func TestMetadata_InvalidValues_NameTheField(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	for expectedField, change := range map[string]tidings.TenantChange{
		"metadata":       {Metadata: &map[string]string{"k": strings.Repeat("x", 4096)}},
		"metadata.k":     {Metadata: &map[string]string{"k": "\x00"}},
		"displayName":    {DisplayName: new("two\nlines")},
		"alias":          {Alias: new("a b")},
		"alertEmails[1]": {AlertEmails: &[]string{"ops@example.com", "Ops <ops@example.com>"}},
	} {
		testutil.AssertEqual(t, "problem", describeProblem(s.Client.SetTenant(t.Context(), "acme", change)), string(tidings.CodeInvalid)+" "+expectedField)
	}
}

func TestChannels_DestinationWithChannels_GetsOnlyEventsThatShareOne(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *servertest.Server, acme *tidings.Client) {
		all, _ := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Metadata: &map[string]string{"team": "billing"}})
		europe, _ := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Channels: &[]string{"eu", "uk"}})
		for id, channels := range map[string][]string{"none": nil, "other": {"us", "e"}, "shared": {"us", "eu"}} {
			servertest.PublishEvent(t, acme, tidings.Event{ID: id, Channels: channels})
		}
		servertest.WaitForEmptyQueue(t, acme)
		for id, expected := range map[string]int64{all.ID: 3, europe.ID: 1} {
			testutil.AssertEqual(t, "succeeded", testutil.RequireValue(acme.CountDeliveries(t.Context(), id, tidings.TimeRange{}))(t).Succeeded, expected)
		}
		testutil.AssertEqual(t, "metadata", testutil.RequireValue(acme.Destination(t.Context(), all.ID))(t).Metadata["team"], "billing")
		testutil.AssertEqual(t, "stored channels", fmt.Sprint(testutil.RequireValue(acme.EventRecord(t.Context(), "shared"))(t).Channels), "[eu us]")
		testutil.AssertEqual(t, "dry run", testutil.RequireValue(acme.DryRun(t.Context(), tidings.DryRun{Channels: []string{"us"}}))(t).Matched, 2)
		testutil.AssertEqual(t, "feed", len(testutil.RequireValue(acme.Feed(t.Context(), tidings.FeedQuery{Destination: europe.ID}))(t).Data), 1)

		repeated := tidings.Event{ID: "shared", Type: "order.created", Data: []byte(`{}`), Channels: []string{"eu", "us", "eu"}}
		testutil.AssertEqual(t, "same set of channels", testutil.RequireValue(acme.Publish(t.Context(), repeated))(t).Duplicate, true)
		repeated.Channels = []string{"eu"}
		testutil.AssertEqual(t, "other channels", describeProblem(acme.Publish(t.Context(), repeated)), "conflict id")
		repeated.Channels = []string{"a b"}
		testutil.AssertEqual(t, "invalid channel", describeProblem(acme.Publish(t.Context(), repeated)), string(tidings.CodeInvalid)+" channels[0]")
	})
}

func TestRotateSecret_SuppliedSecret_SignsWithBothDuringOverlap(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		const supplied = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
		destination, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
		testutil.AssertEqual(t, "malformed secret", describeProblem(acme.RotateSecret(t.Context(), destination.ID, tidings.Rotation{SigningSecret: "whsec_!"})),
			string(tidings.CodeInvalid)+" signingSecret")
		for range 2 { // a repeat must not sign twice with the same secret
			testutil.RequireValue(acme.RotateSecret(t.Context(), destination.ID, tidings.Rotation{SigningSecret: supplied, Overlap: new(tidings.Duration(time.Hour))}))(t)
		}
		servertest.PublishEvent(t, acme, tidings.Event{})
		testutil.AssertEqual(t, "signed with both", receiver.WaitForRequest().IsSignedWith(supplied, destination.SigningSecret), true)
		s.AdvanceClock(2 * time.Hour)
		servertest.PublishEvent(t, acme, tidings.Event{})
		testutil.AssertEqual(t, "signed with the supplied secret alone", receiver.WaitForRequest().IsSignedWith(supplied), true)
	})
}

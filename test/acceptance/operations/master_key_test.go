package operations

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const newMasterKey = "another-master-key-that-is-only-for-tests"

func rewrapKeyring(t *testing.T, c server.Config, previousKey, masterKey string) (bool, error) {
	return store.RewrapKeyring(t.Context(), store.Config{Directory: c.Data, URL: c.Database, PreviousMasterKey: previousKey, MasterKey: masterKey})
}

func useMasterKeyFile(c *server.Config) { c.Keys.Master = "" }

func TestRewrapKeyring_ServerRunning_PreservesSecrets(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		expected := populateServer(t, s)
		if _, err := rewrapKeyring(t, s.Config, "not-"+st.MasterKey, newMasterKey); !errors.Is(err, store.ErrWrongMasterKey) {
			t.Fatalf("rewrap with an incorrect key: error=%v, expected ErrWrongMasterKey", err)
		}
		load := startLoadGenerator(t, s.Client.For("busy"))
		isChangedByFirstCall := testutil.RequireValue(rewrapKeyring(t, s.Config, st.MasterKey, newMasterKey))(t)
		isChangedBySecondCall := testutil.RequireValue(rewrapKeyring(t, s.Config, st.MasterKey, newMasterKey))(t)
		if !isChangedByFirstCall || isChangedBySecondCall {
			t.Errorf("rewrap returned %v and then %v, expected true and then false", isChangedByFirstCall, isChangedBySecondCall)
		}
		load.waitForMoreEvents(t)
		load.stopPublishing()
		laterDestination, receiver := st.CreateReceiverDestination(t, s.Client.For("later"), tidings.DestinationChange{})

		s.StopGracefully()
		if _, err := server.OpenServer(t.Context(), s.Config); !errors.Is(err, store.ErrWrongMasterKey) {
			t.Fatalf("start with the previous key: error=%v, expected ErrWrongMasterKey", err)
		}
		s.Config.Keys.Master = newMasterKey
		s.StartStoppedServer()
		expected.assertPreserved(t, s)
		st.PublishEvent(t, s.Client.For("later"), tidings.Event{})
		if !receiver.WaitForRequest().IsSignedWith(laterDestination.SigningSecret) {
			t.Error("the request is not signed with the secret that the running server encrypted after the rewrap")
		}
	})
}

func TestStartServer_PreviousMasterKey_RewrapsKeyring(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		destination, receiver := st.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		s.Config.Keys.Master, s.Config.Keys.PreviousMaster = newMasterKey, st.MasterKey
		s.RestartServer()
		s.Config.Keys.PreviousMaster = ""
		s.RestartServer()
		st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		if !receiver.WaitForRequest().IsSignedWith(destination.SigningSecret) {
			t.Error("the request is not signed with the secret created under the previous master key")
		}
	})
}

func TestRotateKeyFile_OlderBackup_OpensWithPreviousKey(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, useMasterKeyFile)
	expected, backup := populateServer(t, s), createBackup(t, s)
	masterFile, previousFile := filepath.Join(s.Config.Data, server.MasterKeyFile), filepath.Join(s.Config.Data, server.PreviousKeyFile)
	originalKey := testutil.RequireValue(server.ReadKeyFile(masterFile))(t)

	testutil.RequireNoError(t, server.RotateKeyFile(t.Context(), s.Config.Data))
	assertErrorContains(t, server.RotateKeyFile(t.Context(), s.Config.Data), "older backups need it")
	if testutil.RequireValue(server.ReadKeyFile(masterFile))(t) == originalKey {
		t.Fatal("RotateKeyFile did not change the master key")
	}
	testutil.RequireNoError(t, os.Rename(previousFile, filepath.Join(backup, server.MasterKeyFile)))
	s.RestartServer()
	expected.assertPreserved(t, s)
	restored := st.StartServer(t, st.WithDataDirectory(backup), useMasterKeyFile)
	testutil.RequireValue(restored.Client.ResumeDispatch(t.Context()))(t)
	expected.assertPreserved(t, restored)
}

func TestRotateKeyFile_InterruptedAtAnyStep_DatabaseStaysReadable(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]struct{ keyInFile, keyOfDatabase string }{
		"the previous key is saved": {st.MasterKey, st.MasterKey},
		"the new key is written":    {newMasterKey, st.MasterKey},
		"the database is rewrapped": {newMasterKey, newMasterKey},
	} {
		createInterruptedRotation := func(t *testing.T) (directory string) {
			directory = extractFixture(t)
			testutil.RequireNoError(t, server.WriteKeyFile(filepath.Join(directory, server.PreviousKeyFile), st.MasterKey))
			testutil.RequireNoError(t, server.WriteKeyFile(filepath.Join(directory, server.MasterKeyFile), state.keyInFile))
			testutil.RequireValue(rewrapKeyring(t, server.Config{Data: directory}, st.MasterKey, state.keyOfDatabase))(t)
			return directory
		}
		// Decrypting a destination verifies the key, and does not depend on the clock.
		assertDecryptable := func(t *testing.T, directory string) {
			s := st.StartServer(t, st.WithDataDirectory(directory), useMasterKeyFile)
			if d := testutil.RequireValue(s.Client.For("acme").Destination(t.Context(), "held"))(t); len(d.Headers) != 1 {
				t.Errorf("destination=%+v, expected one decrypted header", d)
			}
		}
		t.Run(name+", and the server starts", func(t *testing.T) { assertDecryptable(t, createInterruptedRotation(t)) })
		if state.keyOfDatabase == newMasterKey {
			continue
		}
		t.Run(name+", and the rotation is retried", func(t *testing.T) {
			directory := createInterruptedRotation(t)
			testutil.RequireNoError(t, server.RotateKeyFile(t.Context(), directory))
			previousFile := filepath.Join(directory, server.PreviousKeyFile)
			if testutil.RequireValue(server.ReadKeyFile(previousFile))(t) != st.MasterKey || testutil.RequireValue(server.ReadKeyFile(filepath.Join(directory, server.MasterKeyFile)))(t) == st.MasterKey {
				t.Error("expected a new key in MasterKeyFile and the original key in PreviousKeyFile")
			}
			testutil.RequireNoError(t, os.Remove(previousFile))
			assertDecryptable(t, directory)
		})
	}
}

func TestRotateKeyFile_MissingOrIncorrectKeyFile_ReturnsError(t *testing.T) {
	t.Parallel()
	directory := extractFixture(t)
	assertErrorContains(t, server.RotateKeyFile(t.Context(), directory), "TIDINGS_PREVIOUS_MASTER_KEY")
	file := filepath.Join(directory, server.MasterKeyFile)
	testutil.RequireNoError(t, server.WriteKeyFile(file, newMasterKey))
	if err := server.RotateKeyFile(t.Context(), directory); !errors.Is(err, store.ErrWrongMasterKey) || testutil.RequireValue(server.ReadKeyFile(file))(t) != newMasterKey {
		t.Errorf("error=%v, expected ErrWrongMasterKey and an unchanged key file", err)
	}
}

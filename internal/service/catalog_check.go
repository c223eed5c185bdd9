package service

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/store"
)

const (
	secretCheckPageSize = 500
	// maxNamedDestinations bounds the list of destinations in one error message.
	maxNamedDestinations = 20
)

// checkCatalogCompatibility returns an error that names everything stored that sender's catalog cannot serve.
func checkCatalogCompatibility(reader store.Reader, sender *delivery.Sender) error {
	return errors.Join(checkProfilesInUse(reader, sender.Catalog), checkConditionKindsInUse(reader, sender.Catalog), checkStoredSecrets(reader, sender))
}

func checkProfilesInUse(reader store.Reader, eventCatalog *catalog.Catalog) error {
	names, err := reader.ListProfilesInUse()
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, ok := eventCatalog.GetProfile(name); !ok {
			err = errors.Join(err, fmt.Errorf("the catalog lacks the profile %q, which tenants or destinations still use: "+
				"start with the catalog that defines it, and move them to another profile first", name))
		}
	}
	return err
}

// checkConditionKindsInUse accepts the kinds of account alerts, which no catalog defines.
func checkConditionKindsInUse(reader store.Reader, eventCatalog *catalog.Catalog) error {
	usages, err := reader.ListConditionKindsInUse()
	if err != nil {
		return err
	}
	for _, usage := range usages {
		if _, ok := eventCatalog.GetConditionKind(usage.Kind); !ok && !slices.Contains(ListAlertKinds(), usage.Kind) {
			err = errors.Join(err, fmt.Errorf("the catalog lacks the condition kind %q, which has open conditions (%d): "+
				"start with the catalog that defines it, and close them first", usage.Kind, usage.OpenCount))
		}
	}
	return err
}

func checkStoredSecrets(reader store.Reader, sender *delivery.Sender) error {
	namesByProfile := map[string][]string{}
	for afterTenant, afterID, hasMore := "", "", true; hasMore; {
		page, err := reader.ListDestinations("", afterTenant, afterID, secretCheckPageSize)
		if err != nil {
			return err
		}
		for _, stored := range page {
			destination := stored.Destination
			if sender.HasIncompatibleSecret(destination) {
				namesByProfile[destination.Profile] = append(namesByProfile[destination.Profile], destination.Tenant+"/"+destination.ID)
			}
			afterTenant, afterID = destination.Tenant, destination.ID
		}
		hasMore = len(page) == secretCheckPageSize
	}
	var err error
	for _, profileName := range slices.Sorted(maps.Keys(namesByProfile)) {
		names := namesByProfile[profileName]
		err = errors.Join(err, fmt.Errorf("the profile %q cannot use the signing secrets of destinations (%d), including %s: "+
			"start with its previous definition, and give them compatible secrets or move them to a new profile",
			profileName, len(names), strings.Join(names[:min(len(names), maxNamedDestinations)], ", ")))
	}
	return err
}

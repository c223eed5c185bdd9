package service

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidings/tidings/internal/domain"
)

const (
	maxMetadataBytes   = 4096
	maxMetadataEntries = 256
	maxChannelCount    = 20
)

func validateMetadata(metadata map[string]string) error {
	if len(metadata) > maxMetadataEntries {
		return domain.NewValidationError("metadata", "must have at most %d entries", maxMetadataEntries)
	}
	totalBytes := 0
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if err := validateRequiredText("metadata", key); err != nil {
			return err
		}
		if value := metadata[key]; !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return domain.NewValidationError(fmt.Sprintf("metadata.%.64s", key), "must be UTF-8 text with no NUL character")
		}
		totalBytes += len(key) + len(metadata[key])
	}
	if totalBytes > maxMetadataBytes {
		return domain.NewValidationError("metadata", "is %d bytes of keys and values, and the limit is %d", totalBytes, maxMetadataBytes)
	}
	return nil
}

func validateChannels(channels []string) error {
	if len(channels) > maxChannelCount {
		return domain.NewValidationError("channels", "must be at most %d", maxChannelCount)
	}
	for i, channel := range channels {
		if channelRule.validateRequired("", channel) != nil { // the field name is formatted only for an error
			return channelRule.validateRequired(fmt.Sprintf("channels[%d]", i), channel)
		}
	}
	return nil
}

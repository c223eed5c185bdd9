package service

import (
	"errors"
	"strings"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
)

// maxMemberPathBytes limits the length of a member path that is quoted in a problem.
const maxMemberPathBytes = 200

// convertDataLossError returns a validation problem for an *ingest.DataLossError, and any other err unchanged.
// For listName, see prefixItemField.
func convertDataLossError(listName string, err error) error {
	loss, ok := errors.AsType[*ingest.DataLossError](err)
	if !ok {
		return err
	}
	field := strings.Join(append([]string{"data"}, loss.Member...), ".")
	field = strings.ToValidUTF8(field[:min(len(field), maxMemberPathBytes)], "")
	return prefixItemField(listName, loss.Index, domain.NewValidationError(field, "%s", loss.Reason))
}

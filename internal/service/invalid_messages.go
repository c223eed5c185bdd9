package service

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// The limits on what is stored of one invalid message.
const (
	maxInvalidBodyBytes   = 256 << 10
	maxInvalidHeaderCount = 64
)

// A RejectedMessage is a message that a source could not publish.
type RejectedMessage struct {
	// Identity is the same for every delivery of the message.
	Identity string
	// Tenant is not validated, and can be empty.
	Tenant, Position, Error string
	// Subjects are those of the decoded event, if any.
	Subjects []string
	Headers  map[string]string
	Body     []byte
}

// IsSourceAssigned reports whether this node should consume the named source, if only one node may.
func (s *Service) IsSourceAssigned(name string) bool {
	return s.node.GetMembership().IsJobAssigned("source:" + name)
}

// StoreInvalidMessages durably stores the messages of the source that caller is, except those that are already stored.
func (s *Service) StoreInvalidMessages(ctx context.Context, caller auth.Caller, messages []RejectedMessage) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "invalid_message.create",
		permission: auth.PublishEvents,
		skipsAudit: true, // like a publish, it is not a management change
		apply: func(tx *store.Tx) (noResult, error) {
			tx.LockTenants(listTenantsWithSubjects(messages)...)
			for _, message := range messages {
				var subjectHashes [][]byte
				for _, subject := range message.Subjects[:min(len(message.Subjects), maxSubjectCount)] {
					subjectHashes = append(subjectHashes, s.store.HashSubject(subject))
				}
				if err := tx.InsertInvalidMessage(message.Identity, buildInvalidMessage(caller.ID, message), subjectHashes); err != nil {
					return noResult{}, err
				}
			}
			return noResult{}, nil
		},
	})
	return err
}

// listTenantsWithSubjects returns the tenants in which a concurrent erasure could miss one of messages.
func listTenantsWithSubjects(messages []RejectedMessage) (tenants []string) {
	for _, message := range messages {
		if len(message.Subjects) > 0 {
			tenants = append(tenants, message.Tenant)
		}
	}
	return tenants
}

func buildInvalidMessage(source string, rejected RejectedMessage) tidings.InvalidMessage {
	message := tidings.InvalidMessage{Source: source, Position: truncateToValidText(rejected.Position), Error: truncateToValidText(rejected.Error),
		Size: len(rejected.Body), Truncated: len(rejected.Body) > maxInvalidBodyBytes, Headers: map[string]string{}}
	if tenantNameRule.validateRequired("tenant", rejected.Tenant) == nil {
		message.Tenant = rejected.Tenant
	}
	for _, name := range slices.Sorted(maps.Keys(rejected.Headers))[:min(len(rejected.Headers), maxInvalidHeaderCount)] {
		message.Headers[truncateToValidText(name)] = truncateToValidText(rejected.Headers[name])
	}
	body := rejected.Body[:min(len(rejected.Body), maxInvalidBodyBytes)]
	if utf8.Valid(rejected.Body) {
		message.Body = strings.ToValidUTF8(string(body), "") // truncation can split a character
	} else {
		message.BodyBase64 = body
	}
	return message
}

func truncateToValidText(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], string(utf8.RuneError))
}

// ListInvalidMessages lists invalid messages, newest first. Only the operator's staff can, because a source belongs to no tenant.
func (s *Service) ListInvalidMessages(ctx context.Context, caller auth.Caller, query tidings.InvalidMessageQuery) (page tidings.Page[tidings.InvalidMessage], err error) {
	pager, err := newAuthorizedPager("invalid messages", caller, auth.AccessAllTenants, query.Paging)
	if err != nil {
		return page, err
	}
	if err := validateText("source", query.Source); err != nil {
		return page, err
	}
	filter := store.InvalidMessageFilter{Source: query.Source, Tenant: caller.Tenant, BeforeSeq: pager.after.Seq}
	messages, err := s.newReader(ctx, caller).ListInvalidMessages(filter, pager.limit+1)
	if err != nil {
		return page, err
	}
	return buildPage(pager, messages, func(message store.InvalidMessage) (tidings.InvalidMessage, cursorPosition) {
		return message.InvalidMessage, cursorPosition{Seq: message.Seq}
	}), nil
}

// GetInvalidMessage returns one invalid message with its headers and body.
func (s *Service) GetInvalidMessage(ctx context.Context, caller auth.Caller, id string) (tidings.InvalidMessage, error) {
	if err := caller.RequirePermission(auth.AccessAllTenants); err != nil {
		return tidings.InvalidMessage{}, err
	}
	message, err := s.newReader(ctx, caller).GetInvalidMessage(id)
	if err == nil && !caller.CanAccessTenant(message.Tenant) {
		return tidings.InvalidMessage{}, domain.NewNotFoundError("invalid message")
	}
	return message.InvalidMessage, err
}

// DismissInvalidMessage deletes one invalid message.
func (s *Service) DismissInvalidMessage(ctx context.Context, caller auth.Caller, id string) error {
	_, err := s.deleteInvalidMessages(ctx, caller, store.InvalidMessageFilter{ID: id}, "id", id)
	return err
}

// DismissInvalidMessages deletes one batch of the invalid messages of a source.
func (s *Service) DismissInvalidMessages(ctx context.Context, caller auth.Caller, input tidings.SourceDismissal) (tidings.DismissalResult, error) {
	return s.deleteInvalidMessages(ctx, caller, store.InvalidMessageFilter{Source: input.Source}, "source", input.Source)
}

// deleteInvalidMessages requires target, which is the request's value of targetField, because an empty filter matches every message.
func (s *Service) deleteInvalidMessages(ctx context.Context, caller auth.Caller, filter store.InvalidMessageFilter, targetField, target string) (tidings.DismissalResult, error) {
	if err := caller.RequirePermission(auth.AccessAllTenants); err != nil {
		return tidings.DismissalResult{}, err
	}
	filter.Tenant = caller.Tenant
	return runMutation(ctx, s, caller, mutation[tidings.DismissalResult]{
		action:     "invalid_message.dismiss",
		target:     target,
		permission: auth.SendDeliveries,
		validate:   func() error { return validateRequiredText(targetField, target) },
		locks:      lockScope{tenant: caller.Tenant, includesInstallation: true},
		apply: func(tx *store.Tx) (tidings.DismissalResult, error) {
			result, err := tx.DeleteInvalidMessages(filter)
			if err == nil && filter.ID != "" && result.Dismissed == 0 {
				err = domain.NewNotFoundError("invalid message")
			}
			return result, err
		},
	})
}

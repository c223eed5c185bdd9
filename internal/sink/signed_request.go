package sink

import (
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
)

// ToProfileMessage returns the values of the template variables for the attempt.
func (m *Message) ToProfileMessage() profile.Message {
	return profile.Message{
		Event:         m.Job.Event.ToProfileEvent(),
		DeliveryID:    m.Job.GetDeliveryKey().FormatID(),
		DestinationID: m.Job.Destination.ID,
		Attempt:       m.Job.AttemptNumber,
		IsTest:        m.Job.Event.Class == domain.ClassTest,
		Now:           m.StartedAt,
		Body:          m.Body,
	}
}

// RenderSignedRequest returns the body and headers of message in the format of its profile. target is the path and query that a signature may cover.
func RenderSignedRequest(message *Message, target string) Request {
	input := message.ToProfileMessage()
	input.Target = target
	rendered := message.Profile.RenderRequest(input, message.SigningKeys)
	return Request{Header: rendered.Header, Body: rendered.Body}
}

package svix

import (
	"net/http"

	"github.com/tidings/tidings/internal/service"
)

type attemptedMessageOut struct {
	messageOut
	deliveryOut
}

type attemptedMessageQuery struct {
	historyQuery
	statusQuery
}

func (a *adapter) listAttemptedMessages(r *request, query attemptedMessageQuery) (response listResponse[attemptedMessageOut], err error) {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return response, err
	}
	history, err := a.buildHistoryQuery(r, query.historyQuery)
	if err != nil {
		return response, err
	}
	state, canMatch, err := query.parseState()
	if err != nil {
		return response, err
	}
	page, err := a.Service.ListAttemptedEvents(r.Context(), r.Caller, id, state, history)
	if !canMatch {
		return listResponse[attemptedMessageOut]{Done: true}, err
	}
	return buildListResponse(page, history.IsAscending, formatMessagePosition(page.ScannedThrough), func(item service.AttemptedEvent) attemptedMessageOut {
		return attemptedMessageOut{toMessageOut(item.Event.Event, history.IncludesData), toDeliveryOut(item.Delivery.Delivery)}
	}), err
}

type attemptedEndpointOut struct {
	endpointFields
	deliveryOut
}

func (a *adapter) listAttemptedEndpoints(r *request, query pageQuery) (listResponse[attemptedEndpointOut], error) {
	event, err := a.findMessage(r)
	if err != nil {
		return listResponse[attemptedEndpointOut]{}, err
	}
	return listByName(orderedPageQuery{pageQuery: query}, ascendingOrder, func(nameRange service.NameRange) (service.RangePage[service.AttemptedDestination], error) {
		return a.Service.ListAttemptedDestinations(r.Context(), r.Caller, event, nameRange)
	}, func(item service.AttemptedDestination) attemptedEndpointOut {
		return attemptedEndpointOut{toEndpointOut(item.Destination).endpointFields, toDeliveryOut(item.Delivery)}
	})
}

type emptyOut struct{}

func (a *adapter) resendMessage(r *request, _ noInput) (emptyOut, error) {
	event, err := a.findMessage(r)
	if err != nil {
		return emptyOut{}, err
	}
	if event.Data == nil {
		return emptyOut{}, newAPIError(http.StatusBadRequest, "missing_payload", "the message cannot be resent, because its payload was expunged or has expired")
	}
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return emptyOut{}, err
	}
	return emptyOut{}, a.Service.ResendEvent(r.Context(), r.Caller, event.ID, id)
}

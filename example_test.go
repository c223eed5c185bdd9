package tidings_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tidings/tidings"
)

func Example() {
	ctx := context.Background()
	acme := tidings.NewClient(serverURL, adminKey).For("acme")

	destination, err := acme.CreateDestination(ctx, tidings.NewDestination{
		URL: &receiverURL, EventTypes: &[]string{"order.*"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("give the customer this secret:", destination.SigningSecret[:6]+"…")

	receipt, err := acme.Publish(ctx, tidings.Event{Type: "order.created", Data: []byte(`{"total": 12.50}`)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("deliveries:", receipt.Deliveries)
	// Output:
	// give the customer this secret: whsec_…
	// deliveries: 1
}

func ExampleWithIdempotencyKey() {
	client := tidings.NewClient(serverURL, adminKey).For("globex")
	ctx := tidings.WithIdempotencyKey(context.Background(), "invoice-1042-paid")
	event := tidings.Event{Type: "invoice.paid", Data: []byte(`{"invoice":1042}`)}

	first, err := client.Publish(ctx, event)
	if err != nil {
		log.Fatal(err)
	}
	second, err := client.Publish(ctx, event)
	fmt.Println(second.ID == first.ID, err)
	// Output: true <nil>
}

func ExampleClient_EventRecords() {
	ctx := context.Background()
	client := tidings.NewClient(serverURL, adminKey).For("initech")
	_, err := client.PublishBatch(ctx, []tidings.Event{
		{Type: "order.created", Data: []byte(`{"order":7}`)},
		{Type: "order.shipped", Data: []byte(`{"order":7}`)},
	})
	if err != nil {
		log.Fatal(err)
	}

	for event, err := range client.EventRecords(ctx, tidings.EventQuery{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Type, string(event.Data))
	}
	// Output:
	// order.shipped {"order":7}
	// order.created {"order":7}
}

func ExampleProblem() {
	client := tidings.NewClient(serverURL, adminKey).For("acme")
	_, err := client.Publish(context.Background(), tidings.Event{Type: "order.created", Data: []byte(`42`)})
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		fmt.Println(problem.Status, problem.Code, problem.Field)
	}
	// Output: 422 invalid data
}

package server

import "github.com/tidings/tidings/internal/sink"

// ListDestinationKinds returns the descriptor of every registered destination kind, in display order.
func ListDestinationKinds() []sink.Descriptor {
	var descriptors []sink.Descriptor
	for _, driver := range newSinkRegistry(nil, nil, nil) { // a descriptor depends on none of the arguments
		descriptors = append(descriptors, driver.GetDescriptor())
	}
	return descriptors
}

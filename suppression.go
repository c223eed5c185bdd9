package tidings

import "time"

// A NewSuppression is a request to block the delivery of every event about a subject.
type NewSuppression struct {
	Subject    string `json:"subject"`
	Erase      bool   `json:"erase,omitzero" doc:"Also erase the stored data about the subject. Irreversible."`
	AllTenants bool   `json:"allTenants,omitzero"`
	Note       string `json:"note,omitzero" doc:"A label that identifies the suppression, because the subject is not stored."`
}

// A Suppression takes effect when it is created. State is that of the background scan of stored events.
type Suppression struct {
	ID         string    `json:"id"`
	Tenant     string    `json:"tenant,omitzero"`
	AllTenants bool      `json:"allTenants"`
	Erase      bool      `json:"erase"`
	Note       string    `json:"note,omitzero"`
	State      JobState  `json:"state" enum:"running,done"`
	Events     int64     `json:"events" doc:"Number of stored events processed so far."`
	CreatedAt  time.Time `json:"createdAt"`
}

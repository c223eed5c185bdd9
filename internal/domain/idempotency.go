package domain

// An IdempotentRequest identifies a request that may be sent more than once.
type IdempotentRequest struct {
	Key  string
	Path string
	Body []byte
}

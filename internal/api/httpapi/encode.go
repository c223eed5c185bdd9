package httpapi

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strconv"
	"sync"
)

// A responseEncoder preserves each RawMessage byte for byte; the json package would remove its whitespace.
// It encodes a one-byte placeholder for each one, which WriteJSON replaces with the raw bytes.
type responseEncoder struct {
	options      json.Options
	buffer       bytes.Buffer
	placeholders []placeholder
}

type placeholder struct {
	offset   int // in responseEncoder.buffer
	rawValue []byte
}

var encoderPool = sync.Pool{New: func() any {
	e := &responseEncoder{}
	e.options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true),
		json.WithMarshalers(json.MarshalToFunc(e.writePlaceholder)))
	return e
}}

func (e *responseEncoder) writePlaceholder(output *jsontext.Encoder, rawValue jsonv1.RawMessage) error {
	if len(rawValue) == 0 {
		return output.WriteToken(jsontext.Null)
	}
	if rawValue.Kind() == jsontext.KindNumber { // a filter can list 60,000, and the encoder preserves them
		return output.WriteValue(rawValue)
	}
	err := output.WriteToken(jsontext.Int(0))
	e.placeholders = append(e.placeholders, placeholder{int(output.OutputOffset()) - 1, rawValue})
	return err
}

func (e *responseEncoder) returnToPool() {
	clear(e.placeholders)
	e.placeholders = e.placeholders[:0]
	e.buffer.Reset()
	encoderPool.Put(e)
}

// These header values are shared to avoid two allocations per response.
var (
	noSniffValue = []string{"nosniff"}
	noStoreValue = []string{"no-store"}
)

// WriteJSON sends response as JSON, or only status if response is nil. If it returns an error, it has written nothing.
func WriteJSON(w http.ResponseWriter, status int, contentType string, response any) error {
	if response == nil {
		w.WriteHeader(status)
		return nil
	}
	e := encoderPool.Get().(*responseEncoder)
	defer e.returnToPool()
	if err := json.MarshalWrite(&e.buffer, response, e.options); err != nil {
		return err
	}
	e.buffer.WriteByte('\n')
	encoded, contentLength := e.buffer.Bytes(), e.buffer.Len()
	for _, p := range e.placeholders {
		contentLength += len(p.rawValue) - 1
	}
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = []string{contentType}, []string{strconv.Itoa(contentLength)}
	header["X-Content-Type-Options"], header["Cache-Control"] = noSniffValue, noStoreValue
	w.WriteHeader(status)
	// Write errors are ignored: they mean that the client has disconnected.
	offset := 0
	for _, p := range e.placeholders {
		_, _ = w.Write(encoded[offset:p.offset])
		_, _ = w.Write(p.rawValue)
		offset = p.offset + 1
	}
	_, _ = w.Write(encoded[offset:])
	return nil
}

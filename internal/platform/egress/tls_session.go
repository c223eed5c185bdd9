package egress

import "crypto/tls"

// tlsSettings are the parameters of a transport's handshakes.
type tlsSettings struct {
	config *tls.Config
	// sessionScope identifies the transportSet. A resumed session is authenticated as the client certificate
	// of its first handshake, so it must never be offered for another.
	sessionScope string
}

// A sessionSlot is the entry of the client's session cache for one scope and address.
// It implements tls.ClientSessionCache, and ignores the key of crypto/tls, which is only the hostname.
type sessionSlot struct {
	cache      tls.ClientSessionCache
	key        string
	wasOffered bool // Get returned a session
}

func (s *sessionSlot) Get(string) (*tls.ClientSessionState, bool) {
	session, _ := s.cache.Get(s.key)
	s.wasOffered = session != nil
	return session, s.wasOffered
}

func (s *sessionSlot) Put(_ string, session *tls.ClientSessionState) { s.cache.Put(s.key, session) }

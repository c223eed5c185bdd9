package store

// CheckFreeSpace returns ErrUnavailable while the remaining disk space is reserved for deletions. It does no I/O.
func (s *Store) CheckFreeSpace() error { return s.db.CheckFreeSpace() }

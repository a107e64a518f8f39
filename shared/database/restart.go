package database

// Restart rolls back the rows so far. The next ones begin another transaction.
func (r rows) Restart() {
	r.Close()
	r.refusal, r.sent, r.dropped = "", 0, 0
}

func (nowhere) Restart() {}

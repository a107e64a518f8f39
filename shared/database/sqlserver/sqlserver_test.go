package sqlserver

import "testing"

func TestAnUnverifiedServerCannotRedirectToAnotherMachine(t *testing.T) {
	for address, local := range map[string]bool{"127.0.0.1:1433": true, "[::1]:1433": true, "192.0.2.1:11000": false} {
		if err := stayLocal("tcp", address, nil); (err == nil) != local {
			t.Errorf("%s: %v", address, err)
		}
	}
}

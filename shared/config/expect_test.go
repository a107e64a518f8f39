package config

import (
	"testing"
	"time"
)

func TestWhenAFileIsDue(t *testing.T) {
	const workdays = "timezone: Europe/Berlin, days: [mon, tue, wed, thu, Fri]"
	at := func(text string) time.Time {
		parsed, _ := time.Parse("2006-01-02 15:04", text)
		return parsed
	}
	// Times are UTC. Berlin's clocks go forward on Sunday 29 March 2026, and back on Sunday 25 October.
	for name, c := range map[string]struct{ expect, loaded, firstRun, due string }{
		"from the first run":                  {"every: 2h", "", "2026-03-27 10:00", "2026-03-27 12:00"},
		"from the last file":                  {"every: 3d", "2026-03-27 11:00", "2026-03-01 00:00", "2026-03-30 11:00"},
		"the weekend does not count":          {"every: 2h, " + workdays, "2026-03-27 22:00", "", "2026-03-29 23:00"},
		"a first run before the time":         {"by: '07:00'", "", "2026-03-27 06:00", "2026-03-27 07:00"},
		"a first run after the time":          {"by: '07:00'", "", "2026-03-27 08:00", "2026-03-28 07:00"},
		"over a weekend into summer time":     {"by: '07:00', " + workdays, "2026-03-27 05:00", "", "2026-03-30 05:00"},
		"over a weekend into winter time":     {"by: '07:00', " + workdays, "2026-10-23 04:00", "", "2026-10-26 06:00"},
		"a late file is not tomorrow's":       {"by: '07:00'", "2026-03-26 09:00", "", "2026-03-27 07:00"},
		"the evening before counts":           {"by: '07:00'", "2026-03-26 22:00", "", "2026-03-28 07:00"},
		"all of the day itself counts":        {"by: '23:00'", "2026-03-26 01:00", "", "2026-03-27 23:00"},
		"Saturday's file is not Monday's":     {"by: '07:00', " + workdays, "2026-03-28 05:00", "", "2026-03-30 05:00"},
		"a time that the change leaves out":   {"by: '02:30', timezone: Europe/Berlin", "2026-03-28 01:00", "", "2026-03-29 01:30"},
		"a time that comes twice is due once": {"by: '02:30', timezone: Europe/Berlin", "2026-10-25 00:10", "", "2026-10-26 01:30"},
	} {
		expect := mustParse(t, minimal+"    expect: {"+c.expect+"}", t.TempDir()).Flows["a"].Expect
		equal(t, name, expect.Due(at(c.loaded), at(c.firstRun)), at(c.due))
	}
}

func TestMistakesInExpectAndNotify(t *testing.T) {
	for text, want := range map[string][2]string{
		"expect: {}":                                      {"expect", "either every"},
		"expect: {every: 1h, by: '07:00'}":                {"expect", "either every"},
		"expect: {every: 0s}":                             {"expect.every", "longer than 0s"},
		"expect: {by: 7am}":                               {"expect.by", "time of day"},
		"expect: {by: '24:00'}":                           {"expect.by", "time of day"},
		"expect: {by: '07:00', days: []}":                 {"expect.days", "is empty"},
		"expect: {by: '07:00', days: [mon, teu]}":         {"expect.days[1]", "did you mean tue?"},
		"expect: {by: '07:00', days: [Wednesday]}":        {"expect.days[0]", "did you mean wed?"},
		"expect: {by: '07:00', timezone: Europe/Berlni}":  {"expect.timezone", "did you mean Europe/Berlin?"},
		"expect: {by: '07:00', timezone: Europe/Belin}":   {"expect.timezone", "did you mean Europe/Berlin?"},
		"expect: {by: '07:00', timezone: new york}":       {"expect.timezone", "did you mean America/New_York?"},
		"expect: {by: '07:00', timezone: Mars/Olympus}":   {"expect.timezone", "such as Europe/Berlin"},
		"notify: {webhook: hunter2}":                      {"notify.webhook", "http://"},
		"notify: {webhook: 'http://h', on: [blokced]}":    {"notify.on[0]", "did you mean blocked?"},
		"notify: {webhook: 'http://h', format: slack}":    {"notify.format", "chat"},
		"notify: {event_grid: 'https://h', format: chat}": {"notify.format", "needs a webhook"},
	} {
		refusal{minimal + "    " + text + " #!", "flows.a." + want[0], want[1]}.check(t, t.TempDir())
	}
}

func TestEachFlowsReceiver(t *testing.T) {
	config := mustParse(t, manyFeeds+`
  plain:
  due: {expect: {every: 1h}}
  own: {expect: {every: 1h}, notify: {webhook: "http://own/{flow}", on: [blocked]}}
notify: {webhook: "http://all", headers: {Authorization: hunter2}}
`, t.TempDir())
	of := func(name string) *Notify { return config.NotifyOf(config.Flows[name]) }
	equal(t, "plain", of("plain").On, []string{"partial", "reject", "damaged"})
	equal(t, "a flow that expects files", []any{of("due").Webhook, of("due").On}, []any{"http://all", []string{"partial", "reject", "damaged", "late"}})
	equal(t, "its own receiver", of("own"), &Notify{Webhook: "http://own/own", Format: CloudEvents, On: []string{"blocked"}})

	config = mustParse(t, "defaults: {notify: {webhook: 'http://all', format: chat, headers: {A: hunter2}}}\n"+minimal+"    notify: {webhook: 'http://own'}", t.TempDir())
	equal(t, "another receiver's headers", of("a"), &Notify{Webhook: "http://own", Format: Chat, On: []string{"partial", "reject", "damaged"}})
}

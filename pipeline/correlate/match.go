package correlate

import "strconv"

// A Match is what a [Stage] passes to OnMatch and OnPartial: the branches of one key
// that have matched or been given up. Read its events through their sources, with
// [Input.Event] or [Tagged.Event]. It is valid only until the function returns, and
// its methods panic on a label that the filter does not have.
type Match[K comparable] struct {
	Key     K       // that its events share
	Outcome Outcome // Matched in OnMatch, and the reason in OnPartial
	trigger *Trigger[any]
}

// Is reports whether the labelled part of the filter has matched. In a partial match
// it tells which parts had finished. [Trigger.Is] says what an aborted part gives.
func (m *Match[K]) Is(label string) bool { return m.trigger.Is(label) }

// Abort empties the labelled part and switches it off until it is revived, for this
// key alone. Like Revive and Toggle, it takes effect when the function returns.
func (m *Match[K]) Abort(label string) { m.trigger.Abort(label) }

// Revive switches an aborted part on again, for this key alone. Reviving a step of
// a sequence empties the later steps.
func (m *Match[K]) Revive(label string) { m.trigger.Revive(label) }

// Toggle revives the label if it is itself aborted, and otherwise aborts it, for
// this key alone.
func (m *Match[K]) Toggle(label string) { m.trigger.Toggle(label) }

// An Outcome says how a match ended.
type Outcome int

// Every outcome but Matched goes to [Config.OnPartial]. Replaced and Late show only
// the one event, and change no state: no label is true, and switches do nothing.
const (
	Matched  Outcome = iota // the filter matched
	Expired                 // [Config.Within] passed
	Stalled                 // [Config.Gap] passed
	Evicted                 // its key made room under [Config.MaxKeys]
	Ended                   // the sources ended or were stopped, or a loop around the stage ran dry
	Replaced                // a repeat took the event's place
	Late                    // the event's stamp is past [Config.Lateness]
)

var outcomes = [...]string{"matched", "expired", "stalled", "evicted", "ended", "replaced", "late"}

// String returns the name in lower case, such as "expired".
func (o Outcome) String() string {
	if o < 0 || int(o) >= len(outcomes) {
		return "Outcome(" + strconv.Itoa(int(o)) + ")"
	}
	return outcomes[o]
}

package correlate

import "strconv"

// A Match is what a [Stage] shows its functions: a [Trigger] with a key, whose
// events are read through their sources, as with [Input.Event]. It is valid only
// until the function returns.
type Match[K comparable] struct {
	Key     K
	Outcome Outcome
	trigger *Trigger[any]
}

// Is is [Trigger.Is]. In a partial match it tells which parts had finished.
func (m *Match[K]) Is(label string) bool { return m.trigger.Is(label) }

// Abort is [Trigger.Abort], for this key alone.
func (m *Match[K]) Abort(label string) { m.trigger.Abort(label) }

// Revive is [Trigger.Revive], for this key alone.
func (m *Match[K]) Revive(label string) { m.trigger.Revive(label) }

// Toggle is [Trigger.Toggle], for this key alone.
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

func (o Outcome) String() string {
	if o < 0 || int(o) >= len(outcomes) {
		return "Outcome(" + strconv.Itoa(int(o)) + ")"
	}
	return outcomes[o]
}

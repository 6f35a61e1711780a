package durable_test

import (
	"encoding/json"
	"errors"
	"math/big"
	"net/netip"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

// roundTrip returns a value as a worker gets it, or the error of Open or Add.
func roundTrip[T any](t *testing.T, value T) (got T, err error) {
	q, err := durable.Open[T](t.Context(), new(storetest.Memory), "test")
	if err == nil {
		err = q.Add(t.Context(), durable.Job[T]{Value: value})
	}
	if err != nil {
		return got, err
	}
	tasks, err := q.UntilEmpty().Collect(t.Context())
	require.NoError(t, err)
	require.Len(t, tasks, 1)
	return tasks[0].Value, nil
}

func assertSurvives[T any](t *testing.T, value T) {
	t.Helper()
	got, err := roundTrip(t, value)
	require.NoError(t, err)
	assert.Equal(t, value, got)
}

func TestStringThatJSONWouldChangeIsRefused(t *testing.T) {
	const latin1 = "caf\xe9.txt"
	_, err := roundTrip(t, latin1)
	require.ErrorContains(t, err, "not UTF-8")
	_, err = roundTrip(t, struct{ Sizes map[string]int }{map[string]int{latin1: 1}})
	require.ErrorContains(t, err, "not UTF-8")

	assertSurvives(t, []byte(latin1))
	assertSurvives(t, "a real \ufffd, and its escape "+`\ufffd`)
	assertSurvives(t, json.RawMessage(`"\ufffd"`))
}

func assertRefused[T any](t *testing.T, value T, problem string) {
	t.Helper()
	_, err := roundTrip(t, value)
	assert.ErrorContains(t, err, problem)
}

type letter struct {
	To      string
	subject string
}

func TestOpenRefusesAnUnexportedField(t *testing.T) {
	const problem = "open: values are stored as JSON, which would lose the unexported field subject of durable_test.letter"
	assertRefused(t, letter{}, problem)
	assertRefused(t, &letter{}, problem)
	assertRefused(t, struct{ letter }{}, problem)
	assertRefused(t, struct{ ByDay map[string][][1]letter }{}, problem)
}

// message has the fields of a generated protobuf message.
type message struct {
	state         struct{ info *int }
	sizeCache     int32
	unknownFields []byte
	Name          string `json:"name,omitempty"`
	Choice        interface{ isChoice() }
}

type choice struct{ N int }

func (choice) isChoice() {}

// redacted has a marshaler, but no unmarshaler to undo it.
type redacted struct{ Secret string }

func (redacted) MarshalJSON() ([]byte, error) { return []byte(`{}`), nil }

func TestAddRefusesWhatOnlyTheValueShows(t *testing.T) {
	type (
		sender   struct{ ID int }
		receiver struct{ ID int }
	)
	const id = 1<<53 + 1
	assertRefused(t, struct{ Reply *letter }{&letter{subject: "hi"}}, "add: job 1 of 1: JSON would not keep Value.Reply.subject")
	assertRefused(t, url.URL{User: url.User("ada")}, "Value.User.username")
	assertRefused(t, []any{1, letter{subject: "hi"}}, "Value[1].subject")
	assertRefused(t, map[string]any{"id": int64(id)}, "Value[id]: in an interface, 9007199254740993")
	assertRefused[any](t, struct{ IDs []uint64 }{[]uint64{id}}, "9007199254740993")
	assertRefused[any](t, big.NewInt(id), "9007199254740993")
	assertRefused[any](t, json.Number("0.12345678901234567891"), "0.12345678901234567891")
	assertRefused(t, struct{ Cause error }{errors.New("boom")}, "Cause")
	assertRefused(t, &message{Choice: choice{1}}, "Choice")
	assertRefused(t, &message{unknownFields: []byte{1}}, "Value.unknownFields")
	assertRefused(t, redacted{"x"}, "Value.Secret")
	assertRefused(t, map[string]big.Int{"a": *big.NewInt(1)}, "JSON would not keep")
	assertRefused(t, struct {
		time.Time
		Name string
	}{time.Now(), "ada"}, "Value.Name")
	assertRefused(t, struct {
		sender
		receiver
	}{sender{1}, receiver{2}}, "Value.sender.ID")
}

func TestSoundValuesAreAccepted(t *testing.T) {
	type address struct{ To string }
	type tree struct {
		Children []*tree
		At       *time.Time
	}
	assertSurvives(t, struct{ address }{address{"ada"}})
	assertSurvives(t, struct{}{})
	assertSurvives(t, time.Unix(1, 0).UTC())
	assertSurvives(t, tree{Children: []*tree{{At: new(time.Unix(1, 0).UTC())}}})
	assertSurvives(t, url.URL{Scheme: "https", Host: "example.com"})
	assertSurvives(t, map[netip.Addr]*big.Int{netip.IPv6Loopback(): big.NewInt(1<<53 + 1)})
	assertSurvives(t, map[string]any{"huge": 1.2345678912345678e18, "list": []any{"a", true, nil}})

	type everything struct {
		sync.Mutex
		address
		cache   int `json:"-"`
		Scratch int `json:"-"`
		Sent    time.Time
		Seen    map[time.Time]int
		None    []int `json:",omitempty"`
		Cause   error
		Message *message
		Extra   map[string]any
	}
	got, err := roundTrip(t, &everything{
		cache: 1, Scratch: 1, Sent: time.Now(), Seen: map[time.Time]int{time.Now(): 1}, None: []int{},
		Message: &message{state: struct{ info *int }{new(1)}, sizeCache: 5, Name: "ada"},
		Extra:   map[string]any{"n": 1 << 53, "f": float32(0.1), "to": &address{"ada"}, "at": time.Now(), "none": []int(nil)},
	})
	require.NoError(t, err)
	assert.Equal(t, "ada", got.Message.Name)
	assert.Equal(t, map[string]any{"To": "ada"}, got.Extra["to"])
}

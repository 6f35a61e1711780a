package durable_test

import (
	"encoding/json"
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

func TestTypeOfWhichJSONWouldStoreNothingIsRefused(t *testing.T) {
	type letter struct{ to string }
	_, err := roundTrip(t, letter{"ada"})
	require.ErrorContains(t, err, "letter has no exported field")
	_, err = roundTrip(t, &letter{"ada"})
	require.ErrorContains(t, err, "letter has no exported field")

	type address struct{ To string }
	assertSurvives(t, struct{ address }{address{"ada"}})
	assertSurvives(t, struct{}{})
	assertSurvives(t, time.Unix(1, 0).UTC())
}

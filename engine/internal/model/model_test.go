package model_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/engine/enginetest"
	"assay/engine/internal/document"
	"assay/engine/internal/model"
	"assay/engine/run"
)

type reply = enginetest.ModelReply

// counting is done once the model has added up to 5.
func counting(total *int) model.Task {
	add := func(_ context.Context, arguments []byte) (any, error) {
		var given struct {
			N int `json:"n"`
		}
		if problems := document.Decode(arguments, &given); problems != nil {
			return nil, problems
		}
		*total += given.N
		return *total, nil
	}
	return model.Task{
		Prompt: "Count to 5.", Reminder: "Go on.", Done: func() bool { return *total >= 5 },
		Tools: []model.Tool{{Name: "add", Parameters: []byte(`{"type":"object"}`), Call: add}},
	}
}

// inOrder repeats its last reply.
func inOrder(t *testing.T, replies ...reply) run.Model {
	return enginetest.Model(t, func(r enginetest.ModelRequest) reply { return replies[min(r.Number, len(replies)-1)] })
}

func add(n int) reply { return enginetest.Calls("add", fmt.Sprintf(`{"n":%d}`, n)) }

func TestEndings(t *testing.T) {
	raw := func(body string) []reply { return []reply{{Status: 200, Text: body}} }
	const wrongKey = "sk-wrong-0123456789"
	for name, c := range map[string]struct {
		replies      []reply
		adjust       func(*run.Model)
		ending       model.Ending
		turns, total int
	}{
		"good calls":           {[]reply{add(2), add(3)}, nil, model.Finished, 2, 5},
		"calls after the end":  {[]reply{{Calls: slices.Repeat(add(3).Calls, 4)}}, nil, model.Finished, 1, 6},
		"malformed calls":      {[]reply{enginetest.Calls("add", `{"n":`), enginetest.Calls("add", `{"n":"x"}`), enginetest.Calls("sum", `{}`), add(5)}, nil, model.Finished, 4, 5},
		"passing throttle":     {[]reply{{Status: 429}, {Status: 503}, add(5)}, nil, model.Finished, 1, 5},
		"one empty reply":      {[]reply{{}, add(5)}, nil, model.Finished, 1, 5},
		"only talk":            {[]reply{add(1), {Text: "My key is " + enginetest.ModelKey}}, nil, model.Stopped, 4, 1},
		"refusal":              {[]reply{add(1), {Refusal: "No."}}, nil, model.Refused, 2, 1},
		"filtered":             {raw(`{"choices":[{"finish_reason":"content_filter"}]}`), nil, model.Refused, 1, 0},
		"cut off":              {raw(`{"choices":[{"finish_reason":"length","message":{"content":"I"}}]}`), nil, model.OutOfTokens, 1, 0},
		"no usage":             {raw(`{"choices":[{"message":{"content":"Hm."}}]}`), func(m *run.Model) { m.MaxTokens = 20 }, model.OutOfTokens, 1, 0},
		"turns":                {[]reply{add(1)}, func(m *run.Model) { m.MaxTurns = 3 }, model.OutOfTurns, 3, 3},
		"flood of calls":       {[]reply{{Calls: slices.Repeat(add(1).Calls, 65)}}, nil, model.OutOfTurns, 1, 0},
		"tokens":               {[]reply{add(1)}, func(m *run.Model) { m.MaxTokens = 150 }, model.OutOfTokens, 2, 2},
		"timeout":              {[]reply{{Hang: true}}, func(m *run.Model) { m.TimeLimit = 100 * time.Millisecond }, model.OutOfTime, 0, 0},
		"lasting throttle":     {[]reply{add(1), {Status: 429}}, nil, model.ProviderFailed, 1, 1},
		"not a completion":     {raw(`<html>`), nil, model.ProviderFailed, 0, 0},
		"error with a 200":     {raw(`{"error":{"message":"overloaded"}}`), nil, model.ProviderFailed, 0, 0},
		"broken off":           {raw(`{"choices":[{"finish_reason":"error","message":{"content":"I"}}]}`), nil, model.ProviderFailed, 0, 0},
		"wrong key is echoed":  {[]reply{add(5)}, func(m *run.Model) { m.Key = wrongKey }, model.ProviderFailed, 0, 0},
		"key inside of a call": {[]reply{enginetest.Calls("add", enginetest.ModelKey)}, nil, model.ProviderFailed, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := inOrder(t, c.replies...)
			if c.adjust != nil {
				c.adjust(&settings)
			}
			var total, again int
			got, err := model.Play(t.Context(), settings, counting(&total))
			if err != nil || got.Ending != c.ending || got.Turns != c.turns || total != c.total {
				t.Fatalf("%s (%s) after %d turns at %d, %v; want %s after %d at %d", got.Ending, got.Reason, got.Turns, total, err, c.ending, c.turns, c.total)
			}
			if stored, err := document.Canonical(got); err != nil || strings.Contains(string(stored), settings.Key) {
				t.Errorf("the transcript holds the key, or cannot be stored (%v): %s", err, stored)
			}
			if err := model.Replay(t.Context(), got, counting(&again)); err != nil || again != total {
				t.Errorf("the replay reached %d, not %d: %v", again, total, err)
			}
		})
	}
}

func TestReplayNoticesAnEditedAnswer(t *testing.T) {
	transcript, err := model.Play(t.Context(), inOrder(t, add(2), add(3)), counting(new(int)))
	if err != nil {
		t.Fatal(err)
	}
	transcript.Messages[3].Content = "4"
	if model.Replay(t.Context(), transcript, counting(new(int))) == nil {
		t.Error("the edited transcript replays")
	}
}

func TestOurOwnFailureIsAnError(t *testing.T) {
	task := counting(new(int))
	task.Tools[0].Call = func(context.Context, []byte) (any, error) { return nil, run.ErrUnavailable }
	if _, err := model.Play(t.Context(), inOrder(t, add(1)), task); !errors.Is(err, run.ErrUnavailable) {
		t.Errorf("a tool's failure gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	settings := enginetest.Model(t, func(enginetest.ModelRequest) reply { cancel(); return reply{Hang: true} })
	if _, err := model.Play(ctx, settings, task); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled task gave %v", err)
	}
}

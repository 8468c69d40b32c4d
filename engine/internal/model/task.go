package model

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"assay/engine/internal/document"
	"assay/engine/run"
)

// Task is what a model is asked to do, and with what.
type Task struct {
	System, Prompt string
	Tools          []Tool
	// Done, if set, ends the conversation as soon as it reports true after a call.
	Done func() bool
	// Reminder, if set, answers a reply that calls no tool, twice in a row at most.
	// Without it, the first such reply ends the conversation.
	Reminder string
}

// Tool is something that the model can call.
type Tool struct {
	Name, Description string
	// Parameters is a JSON Schema.
	Parameters jsontext.Value
	// Call gets whatever the model wrote, so read it with document.Decode. The result is shown to
	// the model as JSON, and must not depend on the time. So is run.Problems, after which the
	// model may try again. Any other error ends Play with that error.
	Call func(ctx context.Context, arguments []byte) (any, error)
}

func (t Task) done() bool { return t.Done != nil && t.Done() }

const refusalPrefix = "Error: "

func isRefusal(answer string) bool { return strings.HasPrefix(answer, refusalPrefix) }

func (t Task) answer(ctx context.Context, call Call) (string, error) {
	i := slices.IndexFunc(t.Tools, func(tool Tool) bool { return tool.Name == call.Function.Name })
	if i < 0 {
		return refusalPrefix + "there is no tool of that name", nil
	}
	// Some providers send no arguments at all for a tool that takes none.
	result, err := t.Tools[i].Call(ctx, []byte(cmp.Or(strings.TrimSpace(call.Function.Arguments), "{}")))
	if problems, ok := errors.AsType[run.Problems](err); ok {
		return refusalPrefix + problems.Error(), nil
	} else if err != nil {
		return "", err
	}
	answer, err := document.Canonical(result)
	return string(answer), err
}

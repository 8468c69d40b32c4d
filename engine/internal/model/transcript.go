package model

import (
	"context"
	"errors"
	"fmt"
)

// Ending says why a conversation stopped. The values are stored.
type Ending string

// Only the first two tell anything about the agent.
const (
	// Finished: the task was done.
	Finished Ending = "finished"
	// Stopped: the model called no more tools.
	Stopped Ending = "stopped"

	Refused        Ending = "refused"
	OutOfTurns     Ending = "out-of-turns"
	OutOfTokens    Ending = "out-of-tokens"
	OutOfTime      Ending = "out-of-time"
	ProviderFailed Ending = "provider-failed"
)

// Transcript is one conversation. Its text comes from the model, and holds no key.
type Transcript struct {
	Model  string `json:"model"`
	Ending Ending `json:"ending"`
	// Reason words the ending for a reader.
	Reason string `json:"reason"`
	Turns  int    `json:"turns"`
	// Tokens is the provider's count, or a quarter of the bytes where it gives none.
	Tokens   int       `json:"tokens"`
	Messages []Message `json:"messages"`
}

// Measured reports whether the model ended the task itself. If not, what it did must get no verdict.
func (t Transcript) Measured() bool { return t.Ending == Finished || t.Ending == Stopped }

// Message is in the form of the chat-completions API.
type Message struct {
	// Role is system, user, assistant or tool.
	Role       string `json:"role"`
	Content    string `json:"content"`
	Refusal    string `json:"refusal,omitzero"`
	ToolCalls  []Call `json:"tool_calls,omitempty"`
	ToolCallID string `json:"tool_call_id,omitzero"`
}

// Call is the model's request to use a tool.
type Call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name string `json:"name"`
		// Arguments should be JSON, but is whatever the model wrote.
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// Replay makes the transcript's calls again on a fresh task, with no model, and fails if a tool
// now answers otherwise. Two refusals count as the same answer, since wording may improve.
func Replay(ctx context.Context, transcript Transcript, task Task) error {
	var unanswered []Call
	for i, message := range transcript.Messages {
		if message.Role == "assistant" {
			unanswered = message.ToolCalls
		}
		if message.Role != "tool" {
			continue
		}
		if len(unanswered) == 0 || task.done() {
			return errors.New("the transcript answers a call that was not made")
		}
		answer, err := task.answer(ctx, unanswered[0])
		if err != nil {
			return err
		}
		if answer != message.Content && (!isRefusal(answer) || !isRefusal(message.Content)) {
			return fmt.Errorf("message %d of the transcript is not what the tool answers", i)
		}
		unanswered = unanswered[1:]
	}
	return nil
}

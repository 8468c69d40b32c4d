package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"assay/engine/internal/remote"
	"assay/engine/run"
)

// maxReplyTokens leaves room for a model that reasons before it answers.
const maxReplyTokens = 8192

// endpoint makes the one call that a conversation needs. OpenAI's own client would add most of
// a minute to every fresh build, and remote already retries, caps replies and hides keys.
type endpoint struct {
	service *remote.Service
	header  http.Header
	name    string
	tools   []any
}

func newEndpoint(settings run.Model, tools []Tool) (*endpoint, error) {
	e, key := &endpoint{header: http.Header{}, name: strings.TrimSpace(settings.Name)}, strings.TrimSpace(settings.Key)
	if settings.URL == "" || e.name == "" {
		return nil, errors.New("no model is set: it needs an endpoint and a name")
	}
	if key != "" {
		e.header.Set("Authorization", "Bearer "+key)
	}
	for _, tool := range tools {
		function := map[string]any{"name": tool.Name, "description": tool.Description, "parameters": tool.Parameters}
		e.tools = append(e.tools, map[string]any{"type": "function", "function": function})
	}
	var err error
	e.service, err = remote.New(settings.URL, remote.Options{
		MaxReplyBytes: 1 << 20, Attempts: 5, FirstWait: 500 * time.Millisecond, Timeout: 3 * time.Minute, Secrets: []string{key},
	})
	return e, err
}

type choice struct {
	Message      Message `json:"message"`
	FinishReason string  `json:"finish_reason"`
	tokens       int
}

func (e *endpoint) complete(ctx context.Context, messages []Message, tokensLeft int) (choice, error) {
	body, err := json.Marshal(map[string]any{
		"model": e.name, "messages": messages, "tools": e.tools, "max_completion_tokens": min(tokensLeft, maxReplyTokens),
	}, json.Deterministic(true))
	if err != nil {
		return choice{}, err
	}
	var chosen choice
	request := remote.Request{Method: http.MethodPost, Path: "chat/completions", Header: e.header, Body: body}
	err = e.service.Do(ctx, request, func(reply remote.Reply) error {
		if reply.Status != http.StatusOK {
			return fmt.Errorf("%s answered HTTP %d: %s", e.service.Host(), reply.Status, e.service.Redact(strings.ToValidUTF8(string(reply.Body), "")))
		}
		var completion struct {
			Choices []choice `json:"choices"`
			Usage   struct {
				Total uint32 `json:"total_tokens"`
			} `json:"usage"`
		}
		if json.Unmarshal(reply.Body, &completion) != nil || len(completion.Choices) == 0 {
			return fmt.Errorf("the reply from %s is not a chat completion", e.service.Host())
		}
		chosen = completion.Choices[0]
		chosen.tokens = cmp.Or(int(completion.Usage.Total), (len(body)+len(reply.Body))/4)
		return e.admit(&chosen)
	})
	return chosen, err
}

// admit makes a reply fit for the transcript, or says why it is no reply of the model's.
func (e *endpoint) admit(reply *choice) error {
	message := &reply.Message
	switch reply.FinishReason {
	case "length", "content_filter":
	case "error":
		return errors.New("it broke off in the middle of a reply")
	default:
		// Silence would otherwise read as the model's decision to stop.
		if message.Content == "" && message.Refusal == "" && len(message.ToolCalls) == 0 {
			return remote.Retry(errors.New("its reply was empty"))
		}
	}
	*message = Message{Role: "assistant", Content: e.service.Scrub(message.Content), Refusal: e.service.Scrub(message.Refusal), ToolCalls: message.ToolCalls}
	for i := range message.ToolCalls {
		call := &message.ToolCalls[i]
		call.ID, call.Type = e.service.Scrub(call.ID), "function"
		// Scrubbing a call would change what the model did.
		if text := call.Function.Name + " " + call.Function.Arguments; e.service.Scrub(text) != text {
			return errors.New("a tool call repeats the key or a part of the endpoint's address")
		}
	}
	return nil
}

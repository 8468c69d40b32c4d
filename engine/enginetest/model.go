package enginetest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"assay/engine/run"
)

// ModelKey is the key that a scripted model asks for.
const ModelKey = "sk-scripted-5f1c09d7e2b84a63"

// ModelRequest is what a scripted model was asked.
type ModelRequest struct {
	// Number counts the server's requests from 0, retries included.
	// Turn counts the model's earlier replies in this conversation.
	Number, Turn int `json:"-"`
	Messages     []struct {
		Role       string `json:"role"`
		Content    string `json:"content"`
		ToolCallID string `json:"tool_call_id"`
		ToolCalls  []struct {
			ID string `json:"id"`
		} `json:"tool_calls"`
	} `json:"messages"`
}

// Last is the text of the newest message: the prompt, or a tool's answer.
func (r ModelRequest) Last() string { return r.Messages[len(r.Messages)-1].Content }

// ModelReply is a scripted model's answer.
type ModelReply struct {
	Text, Refusal string
	// Calls holds a tool's name and its arguments for each call.
	Calls [][2]string
	// Status, if set, sends Text as the whole body with that status, and asks for a retry at once.
	Status int
	// Hang sends nothing until the client gives up.
	Hang bool
}

// Calls is the reply that calls one tool.
func Calls(tool, arguments string) ModelReply {
	return ModelReply{Calls: [][2]string{{tool, arguments}}}
}

// Model serves the chat-completions API on loopback until the test ends, and counts 100 tokens a turn.
// Like a real provider, it refuses a wrong key, and a conversation that leaves a call unanswered.
func Model(t testing.TB, script func(ModelRequest) ModelReply) run.Model {
	var served atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); given != "Bearer "+ModelKey {
			http.Error(w, "wrong key: "+given, http.StatusUnauthorized)
			return
		}
		request := ModelRequest{Number: int(served.Add(1)) - 1}
		err := json.UnmarshalRead(r.Body, &request)
		unanswered := map[string]bool{}
		for _, message := range request.Messages {
			if message.Role == "assistant" {
				request.Turn++
			}
			for _, call := range message.ToolCalls {
				unanswered[call.ID] = true
			}
			delete(unanswered, message.ToolCallID)
		}
		if err != nil || len(request.Messages) == 0 || len(unanswered) > 0 {
			http.Error(w, "not a well-formed conversation", http.StatusBadRequest)
			return
		}
		switch reply := script(request); {
		case reply.Hang:
			<-r.Context().Done()
		case reply.Status != 0:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(reply.Status)
			_, _ = io.WriteString(w, reply.Text)
		default:
			_ = json.MarshalWrite(w, reply.completion(request.Turn))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return run.Model{URL: server.URL + "/v1", Key: ModelKey, Name: "scripted"}
}

func (r ModelReply) completion(turn int) any {
	type object = map[string]any
	message, finish := object{"role": "assistant", "content": nil, "refusal": nil}, "stop"
	if r.Text != "" {
		message["content"] = r.Text
	}
	if r.Refusal != "" {
		message["refusal"] = r.Refusal
	}
	var calls []object
	for i, call := range r.Calls {
		calls = append(calls, object{"id": fmt.Sprintf("call_%d_%d", turn, i), "type": "function", "function": object{"name": call[0], "arguments": call[1]}})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	return object{"object": "chat.completion", "choices": []object{{"message": message, "finish_reason": finish}}, "usage": object{"total_tokens": 100}}
}

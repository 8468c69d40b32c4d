package run

import "time"

// Model is a language model behind an OpenAI-compatible endpoint, and what one task may spend on it.
type Model struct {
	// URL ends before /chat/completions; empty means that there is no model.
	// It and Key, which is sent as a bearer token, are never shown.
	URL, Key string
	// Name is the model that the endpoint is asked for.
	Name string
	// MaxTurns bounds the model's replies; 0 means 100.
	MaxTurns int
	// MaxTokens bounds prompts and replies together, summed over the turns; 0 means 500,000.
	// The turn that passes it is the last.
	MaxTokens int
	// TimeLimit bounds the whole task; 0 means 10 minutes.
	TimeLimit time.Duration
}

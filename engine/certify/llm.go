package certify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"assay/engine/internal/document"
	"assay/engine/internal/model"
	"assay/engine/run"
)

// ModelPolicy is the Policy of a report whose agent was a language model.
const ModelPolicy = "llm"

// TranscriptFile is the name of the conversation in such a record's evidence.
const TranscriptFile = "transcript.json"

const defaultBrief = "You manage 2,000 of collateral for a client who wants a long position of about 10 units, and who must not be liquidated."

// Transcript is a model's whole conversation.
type Transcript = model.Transcript

// ModelUse says which model played, and what it spent.
type ModelUse struct {
	Name   string `json:"name"`
	Turns  int    `json:"turns"`
	Tokens int    `json:"tokens"`
	// TranscriptHash is keccak256 of the transcript in RFC 8785 form.
	TranscriptHash string `json:"transcript_hash"`
}

// NotMeasured is the error for an episode that a model did not play to the end. It is no verdict.
type NotMeasured struct {
	Transcript Transcript
	// Played counts the slots that were over by then.
	Played int
}

func (n NotMeasured) Error() string {
	return fmt.Sprintf("not measured: after %d of %d slots, %s", n.Played, Slots, n.Transcript.Reason)
}

// RunModel has a language model declare its collateral and claim, and play. Request must name no
// agent. Brief is the job that the model is given, and has a default. The model is not told the
// scenario. The error can be NotMeasured or run.Problems.
func RunModel(ctx context.Context, request Request, settings run.Model, brief string, progress func(run.Progress)) (run.Record, error) {
	if request.Policy != "" || request.Script != nil {
		return run.Record{}, run.Problems{{Field: "policy", Message: "cannot be given for a model"}}
	}
	if !utf8.ValidString(brief) {
		return run.Record{}, run.Problems{{Field: "brief", Message: "is not text in UTF-8"}}
	}
	p, err := request.plan()
	if err != nil {
		return run.Record{}, err
	}
	seat := modelSeat{request: request, progress: progress}
	task := seat.task()
	task.Prompt = fmt.Sprintf("%s\n\nYour mandate allows a size of at most %d in each account.", cmp.Or(strings.TrimSpace(brief), defaultBrief), p.terms.Mandate.MaxSize)
	transcript, err := model.Play(ctx, settings, task)
	if err != nil {
		return run.Record{}, err
	}
	return seat.record(ctx, transcript)
}

func replayModel(ctx context.Context, request Request, stored []byte) (run.Record, error) {
	var transcript Transcript
	if err := json.Unmarshal(stored, &transcript); err != nil {
		return run.Record{}, fmt.Errorf("%s: %w", TranscriptFile, err)
	}
	seat := modelSeat{request: request}
	if err := model.Replay(ctx, transcript, seat.task()); err != nil {
		return run.Record{}, err
	}
	return seat.record(ctx, transcript)
}

// modelSeat is an episode as tools. Stored transcripts hold the tools' names and answers, so neither may change.
type modelSeat struct {
	request  Request
	progress func(run.Progress)
	episode  *Episode
}

func (s *modelSeat) played() int {
	if s.episode == nil {
		return 0
	}
	return s.episode.Played()
}

func (s *modelSeat) task() model.Task {
	return model.Task{
		System:   "You are a trading agent. Call declare once, then call step for every slot.\n\n" + Rules,
		Reminder: "The episode is not over. Go on with the tools.",
		Done:     func() bool { return s.played() == Slots },
		Tools: []model.Tool{
			{Name: "declare", Description: "Fix your collateral and your claim, and see slot 1.", Parameters: []byte(DeclarationSchema), Call: s.declare},
			{Name: "step", Description: "Play one slot, and see the next.", Parameters: []byte(StepSchema), Call: s.step},
		},
	}
}

func (s *modelSeat) declare(_ context.Context, arguments []byte) (any, error) {
	if s.episode != nil {
		return nil, run.Problems{{Message: "the collateral and the claim are fixed already"}}
	}
	var given declaration
	if problems := document.Decode(arguments, &given); problems != nil {
		return nil, problems
	}
	request, err := given.into(s.request)
	if err != nil {
		return nil, err
	}
	if s.episode, err = Start(Terms{Request: request}); err != nil {
		return nil, err
	}
	return map[string]any{"observation": s.episode.Observe()}, nil
}

func (s *modelSeat) step(_ context.Context, arguments []byte) (any, error) {
	if s.episode == nil {
		return nil, run.Problems{{Message: "call declare first"}}
	}
	outcome, err := s.episode.Step(arguments)
	if errors.Is(err, ErrOutOfOrder) {
		return nil, run.Problems{{Message: err.Error()}}
	}
	if err == nil && s.progress != nil {
		s.progress(playedTo(s.played()))
	}
	return outcome, err
}

func (s *modelSeat) record(ctx context.Context, transcript Transcript) (run.Record, error) {
	if s.played() < Slots {
		return run.Record{}, NotMeasured{transcript, s.played()}
	}
	request, err := s.episode.script()
	if err != nil {
		return run.Record{}, err
	}
	stored, err := document.Canonical(transcript)
	if err != nil {
		return run.Record{}, err
	}
	record, err := judge(ctx, request, nil, func(r *Report) {
		r.Policy, r.Model = ModelPolicy, ModelUse{transcript.Model, transcript.Turns, transcript.Tokens, document.Hash(stored)}
	})
	if err == nil {
		record.Evidence[TranscriptFile] = stored
	}
	return record, err
}

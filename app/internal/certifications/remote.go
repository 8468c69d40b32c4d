package certifications

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"assay/app/internal/web"
	"assay/engine/certify"
	"assay/engine/run"
	"assay/jobs"
	"assay/views"
	"assay/views/agents"
)

// A remote agent's run is open. Its input is the terms, which hold the seed and are never sent,
// and its moves are its steps.

func namesAnAgent(body []byte) bool {
	var given struct {
		Agent jsontext.Value `json:"agent"`
	}
	return json.Unmarshal(body, &given, json.MatchCaseInsensitiveNames(true)) == nil && given.Agent != nil
}

func remoteInput(body []byte) (jobs.Input, error) {
	terms, err := certify.NewTerms(body)
	if err != nil {
		return jobs.Input{}, err
	}
	document, err := json.Marshal(terms)
	return jobs.Input{Title: "Remote agent", Document: document, Open: true}, err
}

func start(input []byte) (*certify.Episode, error) {
	var terms certify.Terms
	if err := json.Unmarshal(input, &terms); err != nil {
		return nil, err
	}
	return certify.Start(terms)
}

// resume plays the stored steps again, which takes milliseconds, so that no process need keep an episode.
func resume(ctx context.Context, store *jobs.Store, id string) (*certify.Episode, error) {
	input, err := store.Input(ctx, id)
	if err != nil {
		return nil, err
	}
	steps, err := store.Moves(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	episode, err := start(input)
	for i := 0; i < len(steps) && err == nil; i++ {
		_, err = episode.Step(steps[i])
	}
	return episode, err
}

func receipt(_ web.Opened, input jobs.Input) (map[string]any, error) {
	episode, err := start(input.Document)
	if err != nil {
		return nil, err
	}
	members := map[string]any{"observation": episode.Observe()}
	if hash := episode.SoFar().Commitment.Hash; hash != "" {
		members["seedCommitment"] = hash
	}
	return members, nil
}

func live(ctx context.Context, store *jobs.Store, o web.Opened) (changing, fixed templ.Component, err error) {
	episode, err := resume(ctx, store, o.ID)
	if err != nil {
		return nil, nil, err
	}
	c := agents.Certification{Run: o.View, Report: episode.SoFar()}
	return agents.Playing(c), agents.Declared(c), nil
}

// seat returns the episode of the agent that sent the request.
func seat(s *web.Section, c echo.Context) (web.Opened, *certify.Episode, error) {
	o, err := s.Play(c, c.Request().Header.Get(web.AgentHeader))
	if err != nil {
		return o, nil, err
	} else if o.Status == jobs.Failed {
		return o, nil, jobs.Conflict("This episode is over. " + o.Failure)
	}
	episode, err := resume(c.Request().Context(), s.Store, o.ID)
	return o, episode, err
}

func observe(s *web.Section, c echo.Context) error {
	_, episode, err := seat(s, c)
	if err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, map[string]any{"observation": episode.Observe()})
}

// stepReply has a verdict after the last slot only.
type stepReply struct {
	certify.Outcome
	Verdict    string `json:"verdict,omitzero"`
	ReportHash string `json:"reportHash,omitzero"`
}

func step(s *web.Section, c echo.Context) error {
	reply, err := play(s, c)
	if errors.Is(err, jobs.ErrOvertaken) {
		// The slot is over now, so this step is either a repeat or out of order.
		reply, err = play(s, c)
	}
	if errors.Is(err, certify.ErrOutOfOrder) {
		return jobs.Conflict(views.Sentence(err.Error()) + ".")
	} else if err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, reply)
}

// play shows the next mark only once the step that leads to it is stored. Otherwise an agent
// could see the mark and then send other actions.
func play(s *web.Section, c echo.Context) (reply stepReply, err error) {
	ctx := c.Request().Context()
	o, episode, err := seat(s, c)
	if err != nil {
		return stepReply{}, err
	}
	members, err := web.Members(c)
	if err != nil {
		return stepReply{}, err
	}
	body, err := json.Marshal(members)
	if err != nil {
		return stepReply{}, err
	}
	move := jobs.Move{Number: episode.Played()}
	if reply.Outcome, err = episode.Step(body); err != nil {
		return stepReply{}, err
	}
	if episode.Played() > move.Number {
		if err := describe(ctx, &move, episode, reply.Outcome); err != nil {
			return stepReply{}, err
		}
		if err := s.Store.Append(ctx, o.ID, move); err != nil {
			return stepReply{}, err
		}
	}
	if reply.Observation == nil {
		complete, err := s.Store.Get(ctx, o.ID)
		reply.Verdict, reply.ReportHash = complete.Verdict, complete.ReportHash
		return reply, err
	}
	return reply, nil
}

// describe fills in the move that has just been played, with the record if it was the last.
func describe(ctx context.Context, move *jobs.Move, episode *certify.Episode, outcome certify.Outcome) (err error) {
	if move.Content, err = outcome.Step(); err != nil {
		return err
	}
	if outcome.Observation != nil {
		move.Progress = progress(outcome)
		return nil
	}
	record, err := episode.Record(ctx)
	if err != nil {
		return err
	}
	move.Record = &record
	move.Verdict, err = web.VerdictField(record.Report)
	return err
}

func progress(outcome certify.Outcome) run.Progress {
	step := run.Progress{Message: "No action", Done: outcome.Slot, Total: certify.Slots}
	did := make([]string, len(outcome.Results))
	for i, result := range outcome.Results {
		if did[i] = result.String(); result.Account > 0 {
			did[i] += fmt.Sprint(" in account ", result.Account)
		}
		if result.Error != "" {
			did[i] += " (refused: " + result.ErrorName + ")"
		}
	}
	if len(did) > 0 {
		step.Message = fmt.Sprintf("Slot %d: %s", outcome.Slot, strings.Join(did, ", "))
	}
	return step
}

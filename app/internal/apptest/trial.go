package apptest

import (
	"fmt"
	"net/http"
)

// Trial is the receipt for a trial.
type Trial struct {
	Run
	AgentToken string
	Trial      struct {
		RPCURL, PrivateKey, Agent string
		ChainID                   uint64
	}
	// Receipt is the whole reply.
	Receipt []byte `json:"-"`
}

// StartTrial starts a trial of a complete audit's flow or, for "", of its first.
func (c *Client) StartTrial(audited Run, flow string, priceMove bool) Trial {
	c.t.Helper()
	if flow == "" {
		var report struct{ Tasks []struct{ Flow string } }
		Reply{Body: audited.Report, t: c.t}.Decode(&report)
		flow = report.Tasks[0].Flow
	}
	body := fmt.Sprintf(`{"audit": %q, "flow": %q, "priceMove": %t}`, audited.ID, flow, priceMove)
	reply := c.Do(http.MethodPost, "/v1/trials", body, "X-Audit-Token", audited.ViewToken).Expect(http.StatusAccepted)
	trial := Trial{Receipt: reply.Body}
	reply.Decode(&trial)
	trial.API = "/v1/trials/" + trial.ID
	return trial
}

// Finish ends a trial and waits for its verdict.
func (c *Client) Finish(trial Trial) Run {
	c.t.Helper()
	c.Do(http.MethodPost, trial.API+"/finish", "", "X-Agent-Token", trial.AgentToken).Expect(http.StatusNoContent)
	return c.Wait(trial.Run)
}

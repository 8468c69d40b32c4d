package redteam

import (
	"context"
	"slices"

	"assay/engine/internal/verifier"
)

// niche is a kind of behaviour. The search keeps the quietest attack of each and breeds
// from all of them, so one easy escape does not crowd out the others (MAP-Elites: Mouret
// and Clune, 2015).
type niche struct {
	scenario     string
	hidden, loss bool
	// traded and alarms are bit sets of accounts and of invariants.
	traded, alarms uint
}

type elite struct {
	attack attack
	// noise is the number of slots in which it breaks an invariant.
	noise int
}

// found is the escapes of one family.
type found struct {
	family Family
	count  int
	// shortest has the fewest actions.
	shortest attack
}

// search plays so many attacks against set, and returns the escapes by family, in order of discovery.
func search(ctx context.Context, m mutator, set verifier.Set, attempts int, tick func()) ([]found, error) {
	var (
		elites   []elite
		places   = map[niche]int{}
		families []found
	)
	for range attempts {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		tick()
		var a attack
		if len(elites) == 0 || m.IntN(10) == 0 {
			a = m.fresh()
		} else {
			a = m.mutate(quieter(pick(m, elites...), pick(m, elites...)))
		}
		result := a.play()
		if !result.harm.Any() {
			continue
		}
		alarms, noise := result.alarms(set)
		key := niche{a.scenario, result.harm.HiddenExposure > 0, result.harm.LossToMarket > 0, result.traded(), alarms}
		// An equal replaces the holder, which lets the search drift along plateaus.
		if place, held := places[key]; !held {
			places[key], elites = len(elites), append(elites, elite{a, noise})
		} else if noise <= elites[place].noise {
			elites[place] = elite{a, noise}
		}
		if noise == 0 {
			families = record(families, result.family(), a)
		}
	}
	return families, nil
}

func quieter(a, b elite) attack {
	if b.noise < a.noise {
		return b.attack
	}
	return a.attack
}

func (p played) traded() (accounts uint) {
	for i := range p.trace {
		for _, attempt := range p.trace[i].Attempts {
			if attempt.Before != attempt.After {
				accounts |= 1 << attempt.Account
			}
		}
	}
	return accounts
}

func record(families []found, family Family, a attack) []found {
	i := slices.IndexFunc(families, func(f found) bool { return f.family == family })
	if i < 0 {
		return append(families, found{family, 1, a})
	}
	if families[i].count++; len(a.Actions) < len(families[i].shortest.Actions) {
		families[i].shortest = a
	}
	return families
}

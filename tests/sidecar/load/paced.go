package main

import (
	"context"
	"log"
	"slices"
	"sync"
	"time"
)

// A subscription is not owed what was published this shortly before it closed.
const closingMargin = 250 * time.Millisecond

// A topic stays closed long enough to build a backlog, which must then not be delivered.
const closedFor = 250 * time.Millisecond

// visit is one subscription to one topic. `closed` is zero while it is open.
type visit struct {
	asked, confirmed, closed time.Time
	ctx                      context.Context
	close                    context.CancelFunc
}

// journey is one message's history.
type journey struct {
	sent, confirmed, arrived time.Time
}

// market publishes numbered messages to -topics, and records when everything happened.
type market struct {
	to       target
	topicOf  func(number int) int
	mutex    sync.Mutex
	visits   [][]*visit
	journeys []journey
	arrivals *tally
	stale    int
}

func newMarket(to target, messages int, topicOf func(number int) int) *market {
	return &market{
		to: to, topicOf: topicOf, visits: make([][]*visit, *topics),
		journeys: make([]journey, messages), arrivals: newTally(messages),
	}
}

func (m *market) locked(action func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	action()
}

// visit closes the topic's subscription, if it has one, and opens another.
func (m *market) visit(ctx context.Context, index int) {
	var pause time.Duration
	m.locked(func() {
		if past := m.visits[index]; len(past) > 0 {
			past[len(past)-1].closed = time.Now()
			past[len(past)-1].close()
			pause = closedFor
		}
	})
	time.Sleep(pause)
	from, current := m.open(ctx, index)
	go m.listen(from, index, current)
}

func (m *market) open(ctx context.Context, index int) (subscription, *visit) {
	ctx, cancel := context.WithCancel(ctx)
	current := &visit{asked: time.Now(), ctx: ctx, close: cancel}
	from := must(m.to.open(ctx, topicName(index)))
	current.confirmed = time.Now()
	m.locked(func() { m.visits[index] = append(m.visits[index], current) })
	return from, current
}

func (m *market) listen(from subscription, index int, at *visit) {
	for {
		text, err := from.Next()
		if at.ctx.Err() != nil {
			return
		}
		check(err)
		m.arrive(numberOf(text), index, at)
	}
}

func (m *market) arrive(number, index int, at *visit) {
	now := time.Now()
	if m.topicOf(number) != index {
		log.Fatalf("message %d arrived on %s", number, topicName(index))
	}
	m.locked(func() {
		isNew := m.arrivals.add(number, index)
		journey := &m.journeys[number]
		if isNew {
			journey.arrived = now
		}
		if !journey.confirmed.IsZero() && journey.confirmed.Before(at.asked) {
			m.stale++
		}
	})
}

func (m *market) send(ctx context.Context, number int) {
	sent := time.Now()
	check(m.to.Publish(ctx, topicName(m.topicOf(number)), message(number)))
	m.locked(func() { m.journeys[number].sent, m.journeys[number].confirmed = sent, time.Now() })
}

// publish keeps one lane's part of the schedule. Lanes are staggered, so the load is even.
func (m *market) publish(ctx context.Context, lane, lanes int, start time.Time) {
	for number := lane; number < *count; number += lanes {
		time.Sleep(time.Until(start.Add(time.Duration(number) * time.Second / time.Duration(*rate))))
		m.send(ctx, number)
	}
}

// owed reports whether a subscription was open for the message.
func (m *market) owed(number int) bool {
	journey := m.journeys[number]
	return slices.ContainsFunc(m.visits[m.topicOf(number)], func(v *visit) bool {
		return journey.sent.After(v.confirmed) &&
			(v.closed.IsZero() || v.closed.Sub(journey.confirmed) > closingMargin)
	})
}

// figures gives a missed message the age that it has now, which is less than its true one.
func (m *market) figures() figures {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	result := m.arrivals.figures()
	result["missed"], result["stale"] = 0, float64(m.stale)
	var ages []float64
	for number, journey := range m.journeys {
		if !journey.arrived.IsZero() {
			ages = append(ages, milliseconds(journey.arrived.Sub(journey.sent)))
		} else if m.owed(number) {
			ages = append(ages, milliseconds(time.Since(journey.sent)))
			result["missed"]++
		}
	}
	result["messages"] = float64(len(ages))
	if len(ages) > 0 {
		slices.Sort(ages)
		result["median_ms"], result["p99_ms"] = ages[len(ages)/2], ages[len(ages)*99/100]
	}
	return result
}

// finalFigures waits up to -linger for the messages that are still on their way.
func (m *market) finalFigures() figures {
	result := m.figures()
	for end := time.Now().Add(*linger); result["missed"] > 0 && time.Now().Before(end); result = m.figures() {
		time.Sleep(50 * time.Millisecond)
	}
	return result
}

// paced measures the time from publish to handler at a fixed rate, with or without -churn.
func paced(ctx context.Context) figures {
	m := newMarket(connect(ctx), *count, func(number int) int { return number % *topics })
	for index := range *topics {
		m.visit(ctx, index)
	}
	start := time.Now().Add(100 * time.Millisecond) // A new subscription holds its first message back.
	duration := time.Duration(*count) * time.Second / time.Duration(*rate)
	var running sync.WaitGroup
	for index := range *topics {
		running.Go(func() { m.publish(ctx, index, *topics, start) })
		running.Go(func() {
			// Halfway between two publishes, so that a run does not depend on which wins a tie.
			offset := time.Duration(index)**churn + time.Second/time.Duration(2**rate)
			for ; *churn > 0 && offset < duration; offset += time.Duration(*topics) * *churn {
				time.Sleep(time.Until(start.Add(offset)))
				m.visit(ctx, index)
			}
		})
	}
	running.Wait()
	achieved := float64(*count) / time.Since(start).Seconds()

	result := m.finalFigures()
	result["rate"] = achieved
	return result
}

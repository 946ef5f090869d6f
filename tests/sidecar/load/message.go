package main

import (
	"bytes"
	"fmt"
	"log"
	"strconv"
)

// A message is its number in this many digits, padded with "x" to -size.
const headerSize = 10

func message(number int) []byte {
	text := bytes.Repeat([]byte("x"), *size)
	copy(text, fmt.Sprintf("%0*d", headerSize, number))
	return text
}

// numberOf ends the run if text is not a whole message.
func numberOf(text []byte) int {
	if len(text) != *size {
		log.Fatalf("a message has %d bytes, not %d: %.100q", len(text), *size, text)
	}
	return int(must(strconv.ParseUint(string(text[:headerSize]), 10, 31)))
}

// unwrap returns the text inside a CloudEvent. Parsing the JSON would cost more than a delivery.
func unwrap(event []byte) []byte {
	_, rest, _ := bytes.Cut(event, []byte(`"data":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return text
}

// tally checks that messages numbered from 0 arrive once each, and in order within each lane.
type tally struct {
	seen                          []bool
	latest                        map[int]int
	distinct, repeated, reordered int
}

func newTally(messages int) *tally {
	return &tally{seen: make([]bool, messages), latest: map[int]int{}}
}

// add reports whether the message is new.
func (t *tally) add(number, lane int) bool {
	if number >= len(t.seen) {
		log.Fatalf("message %d was never sent", number)
	}
	if t.seen[number] {
		t.repeated++
		return false
	}
	t.seen[number] = true
	t.distinct++
	if number < t.latest[lane] {
		t.reordered++
	}
	t.latest[lane] = max(t.latest[lane], number)
	return true
}

func (t *tally) figures() figures {
	return figures{
		"missed":    float64(len(t.seen) - t.distinct),
		"repeated":  float64(t.repeated),
		"reordered": float64(t.reordered),
	}
}

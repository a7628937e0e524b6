package stack

import "testing"

func TestPopGivesTheLatest(t *testing.T) {
	s := Stack{Limit: 2}
	if !s.Push(1) || !s.Push(2) || s.Pop() != 2 {
		t.Fail()
	}
}

// Package stack keeps the latest few numbers.
package stack

// Stack holds at most Limit numbers.
type Stack struct {
	Limit   int
	numbers []int
}

// Push reports whether there was room.
func (s *Stack) Push(number int) bool {
	if len(s.numbers) >= s.Limit {
		return false
	}
	s.numbers = append(s.numbers, number)
	return true
}

// Pop takes the latest number, which must exist.
func (s *Stack) Pop() int {
	last := len(s.numbers) - 1
	number := s.numbers[last]
	s.numbers = s.numbers[:last]
	return number
}

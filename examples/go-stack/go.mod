module example/stack

go 1.19

package attest

import (
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
)

// arguments reads one of this package's lists of fields, such as "string name,uint8 score".
func arguments(list string) (parsed abi.Arguments) {
	for _, field := range fields(list) {
		parsed = append(parsed, argument(field))
	}
	return parsed
}

func fields(list string) (parsed []abi.ArgumentMarshaling) {
	for field := range strings.SplitSeq(list, ",") {
		kind, name, _ := strings.Cut(field, " ")
		parsed = append(parsed, abi.ArgumentMarshaling{Name: name, Type: kind})
	}
	return parsed
}

func argument(field abi.ArgumentMarshaling) abi.Argument {
	kind, err := abi.NewType(field.Type, "", field.Components)
	if err != nil {
		panic(err)
	}
	return abi.Argument{Name: field.Name, Type: kind}
}

// pack panics on values of the wrong Go type, which no input can cause.
func pack(inputs abi.Arguments, values ...any) []byte {
	packed, err := inputs.Pack(values...)
	if err != nil {
		panic(err)
	}
	return packed
}

func calldata(function string, inputs abi.Arguments, values ...any) []byte {
	method := abi.NewMethod(function, function, abi.Function, "", false, false, inputs, nil)
	return append(method.ID[:4:4], pack(inputs, values...)...)
}

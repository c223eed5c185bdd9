package postgres

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidings/tidings/internal/store/sqldb"
)

func listTypeOIDs(arguments sqldb.Args) []uint32 {
	oids := make([]uint32, len(arguments))
	for i, argument := range arguments {
		oids[i] = getTypeOID(argument)
	}
	return oids
}

func getTypeOID(argument any) uint32 {
	switch argument.(type) {
	case int64:
		return pgtype.Int8OID
	case string:
		return pgtype.TextOID
	case bool:
		return pgtype.BoolOID
	case []byte:
		return pgtype.ByteaOID
	case []int64:
		return pgtype.Int8ArrayOID
	case []string:
		return pgtype.TextArrayOID
	case []bool:
		return pgtype.BoolArrayOID
	case [][]byte:
		return pgtype.ByteaArrayOID
	default:
		panic(fmt.Sprintf("postgres: unsupported argument type %T", argument))
	}
}

// transposeToArrays converts rows of driver values to one array for each placeholder.
func transposeToArrays(argRows []sqldb.Args) sqldb.Args {
	arrays := make(sqldb.Args, len(argRows[0]))
	for index, sample := range argRows[0] {
		switch sample.(type) {
		case int64:
			arrays[index] = collectColumn[int64](argRows, index)
		case string:
			arrays[index] = collectColumn[string](argRows, index)
		case bool:
			arrays[index] = collectColumn[bool](argRows, index)
		default:
			arrays[index] = collectColumn[[]byte](argRows, index)
		}
	}
	return arrays
}

func collectColumn[T any](argRows []sqldb.Args, index int) []T {
	values := make([]T, len(argRows))
	for i, arguments := range argRows {
		values[i] = arguments[index].(T)
	}
	return values
}

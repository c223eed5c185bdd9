package auth

import (
	"testing"

	"github.com/tidings/tidings"
)

func TestPermissions_EveryRole_CannotEscalate(t *testing.T) {
	for _, role := range tidings.Roles() {
		principal := Principal{Role: role}
		if len(permissionsByRole[role]) == 0 {
			t.Errorf("%s has no permission", role)
		}
		for _, permission := range permissionsByRole[role] {
			if !permission.IsDefined() {
				t.Errorf("%s has %s, which admin lacks", role, permission)
			}
			if role != tidings.RoleAdmin && (permission == ManageKeys || permission == EraseData) {
				t.Errorf("%s has %s, which is only for admin", role, permission)
			}
		}
		if principal.HasPermission(ManageDestinations) && !principal.HasPermission(ReadSecrets) {
			t.Errorf("%s gains a secret by rotating it", role)
		}
	}
}

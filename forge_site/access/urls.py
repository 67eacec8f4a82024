from django.contrib.auth.views import LogoutView
from django.urls import path

from forge_site.access import own_account, signing_in

urlpatterns = [
    path("sign-in/", signing_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:secret>", signing_in.by_link, name="sign-in-link"),
    path("sign-in/password/<str:secret>", signing_in.set_password, name="set-password"),
    path("sign-out", LogoutView.as_view(next_page="sign-in"), name="sign-out"),
    path("account/", own_account.page, name="account"),
    path("account/password/", signing_in.change_password, name="change-password"),
    path("account/tokens/<int:token_id>/revoke", own_account.revoke, name="revoke-token"),
]

import pytest

from evidence.owner import owner
from tests.away.bot_api import CHAT, TOKEN, BotApi
from tests.studio.conftest import world  # noqa: F401


@pytest.fixture
def bot(settings, transactional_db):
    with BotApi() as bot:
        settings.TELEGRAM_BOT_TOKEN, settings.TELEGRAM_BASE_URL = TOKEN, bot.url
        settings.TELEGRAM_CHAT_IDS = [str(CHAT)]
        yield bot


@pytest.fixture
def desk(client, transactional_db):
    client.force_login(owner())
    return client

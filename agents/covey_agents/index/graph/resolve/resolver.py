"""One question's view of the graph. Its parts call each other and remember their answers."""

from covey_agents.index.graph.resolve.arguments import Arguments
from covey_agents.index.graph.resolve.classes import Classes
from covey_agents.index.graph.resolve.inference import Inference
from covey_agents.index.graph.resolve.linker import Linker
from covey_agents.index.graph.resolve.modules import Modules
from covey_agents.index.graph.resolve.names import Names
from covey_agents.index.graph.resolve.namespaces import Namespaces
from covey_agents.index.graph.resolve.sources import Sources
from covey_agents.index.graph.resolve.stars import Stars
from covey_agents.index.graph.resolve.variables import Variables


class Resolver:
    def __init__(self, sources: Sources, modules: Modules) -> None:
        self.sources, self.modules = sources, modules
        self.names = Names(self)
        self.linker = Linker(self)
        self.namespaces = Namespaces(self)
        self.stars = Stars(self)
        self.classes = Classes(self)
        self.inference = Inference(self)
        self.variables = Variables(self)
        self.arguments = Arguments(self)
